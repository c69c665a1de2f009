"""Installs and removes the approver and its policy. A look goes by the DaemonSet, so that comes first and goes last."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Collection, Dict, Iterable, List, Mapping

from ...errors import Refusal
from ...wording import listed
from .. import apply
from ..client import Client
from ..daemonsets import read_daemonsets
from ..nodes import Pod, read_nodes, read_pods
from ..resources import Resources
from . import approver, policy, requests

# A certificate that was approved a moment ago has yet to reach its kubelet.
_ISSUING_SECONDS = 20


@dataclass(frozen=True)
class Approval:
    """What a cluster has of all this. Without `is_known`, the reader was not allowed to look."""

    image: str
    is_known: bool = True
    names: Dict[str, List[str]] = field(default_factory=dict)
    # Whether every Node has been seen to serve with a certificate of the cluster's.
    is_proven: bool = False
    # The objects that are missing, or do not fit `names`.
    outdated: List[str] = field(default_factory=list)
    # Why no pod of the approver runs.
    trouble: str = ""
    # The nodes with a request that may be approved, and by node, why one may not.
    waiting: List[str] = field(default_factory=list)
    refused: Dict[str, str] = field(default_factory=dict)


def read(client: Client, image: str, pods: Iterable[Pod]) -> Approval:
    live = client.find(policy.PATH)
    allowed, is_proven = policy.names_in(live), policy.is_proven(live)
    wanted = apply.Change(policy.PATH, policy.definition(allowed, is_proven=is_proven), live)
    changes = [wanted] * _differs(wanted) + _differences(
        client, *_workload(image, allowed), policy.BINDING, approver.GRANT
    )
    found = requests.pending(client, allowed)
    return Approval(
        image,
        names=allowed,
        is_proven=is_proven,
        outdated=[change.title for change in changes],
        trouble=approver.trouble(pods, image),
        waiting=sorted(set(map(requests.node_of, found.approvable))),
        refused=found.refused,
    )


def admit(client: Client, image: str, added: policy.Names, dropped: Collection[str] = ()) -> list[str]:
    """The approver gets its rights only once the policy is seen to hold it. Returns what was changed."""
    allowed = _edited(client.find(policy.PATH), added, dropped)
    changes = _apply(client, *reversed(_workload(image, allowed)))
    changes += apply.despite_races(lambda: _rewrite(client, added, dropped))
    changes += _apply(client, policy.BINDING)
    policy.await_in_force(client)
    changes += _apply(client, approver.GRANT)
    # Another run may have listed nodes meanwhile, and each writes the DaemonSet.
    while (latest := policy.names_in(client.find(policy.PATH))) != allowed:
        allowed = latest
        changes += _apply(client, *_workload(image, allowed))
    return list(dict.fromkeys(changes))


def drop(client: Client, nodes: Collection[str], *, is_trial: bool = False) -> list[str]:
    """The approver goes with the last node."""
    image = approver.installed_image(read_daemonsets(client))
    if image is None:
        return []
    allowed = policy.names_in(client.find(policy.PATH))
    going, is_needed = sorted(set(allowed).intersection(nodes)), bool(set(allowed).difference(nodes))
    if not is_trial and not is_needed:
        paths = Resources(client)
        for item in (approver.GRANT, policy.BINDING, policy.definition({}, is_proven=False), *_workload(image, {})):
            client.delete(paths.path_of(item))
    elif not is_trial and going:
        admit(client, image, {}, going)
    changes = [f"approve no more serving certificates for {listed(going)}"] * bool(going)
    return changes + ["remove the approver"] * (not is_needed)


def approve_all(client: Client) -> list[str]:
    allowed = policy.names_in(client.find(policy.PATH))
    approved = [each for each in requests.pending(client, allowed).approvable if requests.approve(client, each)]
    return [f"approve the request {each['metadata']['name']} of {requests.node_of(each)}" for each in approved]


def await_approver(client: Client, image: str, seconds: float) -> None:
    selector = ",".join(map("=".join, approver.SELECTOR.items()))
    for dummy in client.changes(seconds):
        trouble = approver.trouble(read_pods(client, approver.NAMESPACE, labelSelector=selector), image)
        if not trouble:
            return
    raise Refusal(
        f"The approver does not run, so the kubelets' serving certificates would not be renewed: {trouble}. Let the "
        f"control-plane nodes pull {image}, or name a copy in kubelet_csr_approver_image. Then run again."
    )


def prove(client: Client) -> dict[str, str]:
    """Notes on the policy that the API servers can verify every kubelet, or gives by node why they cannot."""
    allowed, nodes = policy.names_in(client.find(policy.PATH)), [node.name for node in read_nodes(client)]
    lacking = {node: "it has no kubelet_rotate_server_certificates" for node in nodes if node not in allowed}
    for dummy in () if lacking else client.changes(_ISSUING_SECONDS):
        approve_all(client)
        lacking = requests.not_certified(client, list(lacking) or nodes)
        if not lacking:
            client.patch(policy.PATH, {"metadata": {"annotations": {policy.PROVEN: "true"}}})
            break
    return lacking


def withdraw_proof(client: Client) -> list[str]:
    """Before a kubelet gives its certificate up, or a run that is killed would leave a note that is no longer true."""
    if not policy.is_proven(client.find(policy.PATH)):
        return []
    client.patch(policy.PATH, {"metadata": {"annotations": {policy.PROVEN: "false"}}})
    return ["take back the note that every kubelet has its serving certificate"]


def _workload(image: str, allowed: policy.Names) -> list[dict[str, Any]]:
    """In the order of their removal."""
    return [approver.ROLE, approver.ACCOUNT, approver.daemonset(image, allowed)]


def _edited(live: Mapping[str, Any] | None, added: policy.Names, dropped: Collection[str]) -> policy.Names:
    kept = {node: own for node, own in policy.names_in(live).items() if node not in dropped}
    return {**kept, **{node: sorted(own) for node, own in added.items()}}


def _rewrite(client: Client, added: policy.Names, dropped: Collection[str]) -> list[str]:
    live = client.find(policy.PATH)
    allowed = _edited(live, added, dropped)
    is_proven = policy.is_proven(live) and allowed.keys() == policy.names_in(live).keys()
    wanted = policy.definition(allowed, is_proven=is_proven)
    if not _differs(apply.Change(policy.PATH, wanted, live)):
        return []
    change = apply.Change(policy.PATH, wanted, live and {**live, "spec": {}})
    apply.swap(client, change)
    return [f"apply {change.title}"]


def _differs(change: apply.Change) -> bool:
    return bool(apply.projection(change.live, change.wanted) != change.wanted)


def _differences(client: Client, *objects: Mapping[str, Any]) -> list[apply.Change]:
    return apply.differences(client, list(map(apply.stamped, objects)))


def _apply(client: Client, *objects: Mapping[str, Any]) -> list[str]:
    return [f"apply {change.title}" for change in apply.apply(client, _differences(client, *objects))]
