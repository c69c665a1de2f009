"""Where the scheduler could put a pod, by its selectors and tolerations. It pays no heed to spec.os."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Callable

from .. import names
from ..cluster.nodes import Node
from ..cluster.scheduling import Requirement, Toleration
from ..cluster.taints import PASSING_TAINTS
from .fields import Field
from .findings import REJECTED, Problem
from .fleet import ARCHITECTURE_LABELS, LINUX, WINDOWS, Fleet, RuntimeClass, assumed_nodes, tolerations_in
from .images import build_of_label
from .templates import Template

_SYSTEM_LABELS = (*names.OS_LABELS, names.WINDOWS_BUILD_LABEL)
# The labels whose value, or absence, is the same on every node of a system and build.
_PREDICTABLE_LABELS = {
    LINUX: _SYSTEM_LABELS,
    WINDOWS: (*_SYSTEM_LABELS, *ARCHITECTURE_LABELS, names.CONTROL_PLANE_LABEL, "node-role.kubernetes.io/master"),
}
_NODE_NAME = "metadata.name"


def required_terms(template: Template) -> Field:
    return template.spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]


def requirement_flaw(expression: Field) -> Problem | None:
    operator, values = expression["operator"], expression["values"]
    count = len(list(values))
    fits = {"In": count > 0, "NotIn": count > 0, "Exists": not count, "DoesNotExist": not count}
    fits.update(Gt=count == 1, Lt=count == 1)
    if operator.text not in fits:
        return Problem(operator.path, REJECTED, f"This is no operator of a selector. Write one of: {', '.join(fits)}.")
    if not fits[operator.text]:
        message = "Give In and NotIn at least one value, Gt and Lt exactly one, and Exists and DoesNotExist none."
        return Problem(values.path, REJECTED, message)
    return None


def requirements_in(term: Field) -> list[Requirement]:
    return [
        Requirement(item["key"].text, item["operator"].text, [value.text for value in item["values"]])
        for item in (*term["matchExpressions"], *term["matchFields"])
        if not requirement_flaw(item)
    ]


@dataclass(frozen=True)
class Placement:
    # A node must meet every requirement of at least one term.
    terms: list[list[Requirement]]
    tolerations: list[Toleration]
    # With a nodeName, the scheduler is not asked.
    is_bound: bool

    @classmethod
    def of(cls, template: Template, fleet: Fleet) -> Placement:
        spec = template.spec
        runtime = fleet.runtime_classes.get(spec["runtimeClassName"].text, RuntimeClass())
        selector = {**spec["nodeSelector"].texts, **runtime.node_selector}
        always = [Requirement(key, "In", [value]) for key, value in selector.items()]
        affinity = [requirements_in(term) for term in required_terms(template)["nodeSelectorTerms"]]
        if spec["nodeName"].text:
            bound = Requirement(_NODE_NAME, "In", [spec["nodeName"].text])
            if template.is_admitted and template.owner["status"]["phase"].text == "Running":
                # It stays, whatever has happened to the node's labels since.
                always, affinity = [], []
            always.append(bound)
        # An empty term selects no node.
        terms = [always + term for term in affinity if term] if affinity else [always]
        return cls(terms, tolerations_in(spec["tolerations"]) + runtime.tolerations, bool(spec["nodeName"].text))

    @property
    def requirements(self) -> list[Requirement]:
        return [requirement for term in self.terms for requirement in term]

    def selects(self, node: Node) -> bool:
        return self._meets(node, lambda _key: True)

    def may_select(self, assumed: Node) -> bool:
        """An assumed node may have any label that a site chooses."""
        return self._meets(assumed, _PREDICTABLE_LABELS[assumed.os].__contains__)

    def obstacles(self, node: Node) -> list[str]:
        """The node's lasting taints that keep the pod off."""
        effects = (":NoExecute",) if self.is_bound else (":NoExecute", ":NoSchedule")
        lasting = (taint for taint in node.taints if taint.endswith(effects) and not taint.startswith(PASSING_TAINTS))
        return [taint for taint in lasting if not any(toleration.covers(taint) for toleration in self.tolerations)]

    def _meets(self, node: Node, is_known: Callable[[str], bool]) -> bool:
        labels = {**node.labels, _NODE_NAME: node.name}
        return any(all(item.holds_for(labels) for item in term if is_known(item.key)) for term in self.terms)


class Reach:
    """The nodes that one placement leads to."""

    def __init__(self, placement: Placement, fleet: Fleet) -> None:
        self.placement = placement
        self._fleet = fleet
        asked = (item.values for item in placement.requirements if item.key == names.WINDOWS_BUILD_LABEL)
        self._assumed = assumed_nodes(filter(None, (build_of_label(value) for values in asked for value in values)))

    @cached_property
    def conceivable(self) -> list[Node]:
        """The kinds of node that it could select, in any cluster."""
        return [node for node in self._assumed if self.placement.may_select(node)]

    @cached_property
    def selected(self) -> list[Node]:
        """Without a cluster, the kinds of node that it selects though they have no label of the site's."""
        nodes = self._assumed if self._fleet.nodes is None else self._fleet.nodes
        return [node for node in nodes if self.placement.selects(node)]

    @cached_property
    def systems(self) -> set[str]:
        """The systems that it steers to. A label of the site's own, or a node's name, may single one out."""
        systems = systems_of(self.conceivable)
        narrows = any(
            item.operator in ("In", "Exists") and item.key not in ARCHITECTURE_LABELS
            for item in self.placement.requirements
        )
        return systems_of(self.selected) if len(systems) > 1 and narrows and self._fleet.is_live else systems

    @cached_property
    def open(self) -> list[Node]:
        """Those of `selected` whose taints it tolerates."""
        return [node for node in self.selected if not self.placement.obstacles(node)]


def systems_of(nodes: list[Node]) -> set[str]:
    return {node.os for node in nodes}


def windows_among(nodes: list[Node]) -> list[Node]:
    return [node for node in nodes if node.os == WINDOWS]
