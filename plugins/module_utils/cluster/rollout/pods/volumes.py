"""PersistentVolumes whose data is on the disks of certain nodes."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass
from typing import Any, Iterable, Iterator, Mapping, Sequence

from ...nodes import Node
from ...scheduling import NAME_FIELD, Requirement, node_selector_term
from ..consent import covers, line_to_paste
from ..settings import RolloutSettings
from .workloads import Workload

PATH = "/api/v1/persistentvolumes"
_HOSTNAME = "kubernetes.io/hostname"


@dataclass(frozen=True)
class LocalVolume:
    name: str
    namespace: str
    claim: str
    nodes: frozenset[str]
    # A hostPath with no affinity does not keep its pod from starting elsewhere, without the data.
    ties_its_pod: bool = True

    def __str__(self) -> str:
        return f"volume {self.name} (claim {self.namespace}/{self.claim})"


class _Nodes:
    """Finds the nodes that a term selects without trying every one."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._labels = {node.name: {**node.labels, NAME_FIELD: node.name} for node in nodes}
        self._filed: dict[tuple[str, str], list[str]] = defaultdict(list)
        for name, labels in self._labels.items():
            for label in labels.items():
                self._filed[label].append(name)

    def selected_by(self, term: Sequence[Requirement]) -> list[str]:
        choices = [
            [name for value in wanted.values for name in self._filed.get((wanted.key, value), ())]
            for wanted in term
            if wanted.operator == "In"
        ]
        candidates = min(choices, key=len) if choices else list(self._labels)
        return [name for name in candidates if term and all(wanted.holds_for(self._labels[name]) for wanted in term)]

    def is_named_in(self, term: Sequence[Requirement]) -> bool:
        values = [value for wanted in term if wanted.operator == "In" for value in wanted.values]
        return any(value in self._labels or (_HOSTNAME, value) in self._filed for value in values)


def local_volumes(
    raws: Iterable[Mapping[str, Any]], nodes: Iterable[Node], pods: Iterable[Workload]
) -> Iterator[LocalVolume]:
    """A driver's volume is local if its affinity names a node. One that names a zone outlives the zone's nodes."""
    fleet, used_on = _Nodes(nodes), defaultdict(set)
    for pod in pods:
        for name in pod.claims if pod.node else ():
            used_on[pod.namespace, name].add(pod.node)
    for raw in raws:
        spec = raw["spec"]
        # The API server takes a claimRef with any field missing.
        reference = spec.get("claimRef", {})
        claim = reference.get("namespace"), reference.get("name")
        if not all(claim):
            continue
        required = spec.get("nodeAffinity", {}).get("required", {})
        terms = list(map(node_selector_term, required.get("nodeSelectorTerms", ())))
        if "local" in spec or "hostPath" in spec or any(map(fleet.is_named_in, terms)):
            holders = {name for term in terms for name in fleet.selected_by(term)} if terms else used_on[claim]
            if holders:
                yield LocalVolume(raw["metadata"]["name"], *claim, frozenset(holders), bool(terms))


def stranded(volumes: Iterable[LocalVolume], leaving: Mapping[str, RolloutSettings]) -> tuple[list[str], list[str]]:
    """For the volumes that no node would be left to hold: the losses that are accepted, and the refusals."""
    losses, refusals, needed = [], [], []
    for volume in volumes:
        if not volume.nodes <= leaving.keys():
            continue
        where = ", ".join(sorted(volume.nodes))
        given = [leaving[node].kube_abandon_local_volumes for node in volume.nodes]
        is_accepted = all(covers(entries, volume.namespace, volume.claim) for entries in given)
        if is_accepted:
            losses.append(f"{where}: {volume} is abandoned with its data")
        else:
            refusals.append(f"{where}: {volume} has its data there, and no other node could reach it.")
        if not is_accepted or True in given:
            needed.append(f"{volume.namespace}/{volume.claim}")
    if refusals:
        given = [settings.kube_abandon_local_volumes for settings in leaving.values()]
        line = line_to_paste("kube_abandon_local_volumes", given, needed)
        refusals.append(f"Move that data first. To accept its loss, add {line}")
    return losses, refusals
