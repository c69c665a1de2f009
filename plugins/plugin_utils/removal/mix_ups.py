"""Finds hosts that are not the machines which the inventory means, before anything is destroyed.

An inventory name need not be a node's name. So a host is refused when something fits better than what answered.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum

from ...module_utils.cluster.nodes import Node
from ...module_utils.wording import listed
from ..fleet.fleet import Fleet
from ..fleet.identity import Identity
from ..fleet.matching import Evidence, Listing

_CORRECT = "Correct its address in the inventory"


class _Fit(IntEnum):
    """How well the inventory backs a match. It is an address that goes stale, so any name counts for more."""

    NONE = 0
    ADDRESS = 1
    FIRST_LABEL = 2
    NAME = 3


_FITS = {Evidence.ADDRESS: _Fit.ADDRESS, Evidence.FIRST_LABEL: _Fit.FIRST_LABEL}


def _fit(listing: Listing, node: Node, addresses: Collection[str] = ()) -> _Fit:
    return max((_FITS.get(found, _Fit.NAME) for found in listing.evidence_for(node, addresses)), default=_Fit.NONE)


@dataclass(frozen=True)
class Leaver:
    listing: Listing
    # The Node that would be deleted.
    node_name: str
    # None for a host that is not contacted.
    identity: Identity | None = None

    @classmethod
    def of(cls, fleet: Fleet, name: str) -> Leaver:
        host = fleet.hosts.get(name)
        return cls(fleet.listing(name), fleet.matches[name].node_name, host.identity if host else None)

    @property
    def name(self) -> str:
        return self.listing.name

    @property
    def title(self) -> str:
        joined_as = self.identity.node_name if self.identity else ""
        return self.name if joined_as in ("", self.name.lower()) else f"{self.name} (the node {joined_as})"

    @property
    def ca_hashes(self) -> set[str]:
        return set(self.identity.ca_hashes if self.identity else ())


def in_a_cluster(leavers: Sequence[Leaver], fleet: Fleet) -> Iterator[str]:
    nodes = fleet.cluster.nodes if fleet.cluster else {}
    control_plane = {name for name, node in nodes.items() if node.is_control_plane}
    for leaver in leavers:
        if fleet.is_of_another_cluster(leaver.name):
            yield _foreign(leaver, "the one that was read")
        elif problem := _mistaken(leaver, fleet, nodes) or _guessed(leaver, fleet) or _unmatched(leaver, fleet):
            yield problem
        elif leaver.node_name in control_plane and leaver.name not in fleet.inventory.control_plane:
            # Only the hosts of that group lose their etcd member. One that stayed behind could cost the quorum.
            yield (
                f"{leaver.name}: its Node {leaver.node_name} is of the control plane, but the host is not in the group "
                "kube_control_plane. Put it there, so that its etcd member is removed too."
            )


def in_a_take_down(leavers: Sequence[Leaver], fleet: Fleet, *, without_cluster: bool) -> Iterator[str]:
    """The API server may be gone, so the control-plane hosts' own files say which cluster is meant."""
    control_plane = fleet.inventory.control_plane
    members = [leaver for leaver in leavers if leaver.ca_hashes]
    witnesses = [leaver for leaver in members if leaver.name in control_plane] or (members if without_cluster else [])
    for leaver in leavers:
        if leaver.ca_hashes and not witnesses:
            yield (
                f"{leaver.title}: it belongs to a cluster, and no host of kube_control_plane shows that it is this "
                f"one. {_CORRECT}, or if its cluster is gone, run again with -e kube_reset_without_cluster=true."
            )
        elif leaver.ca_hashes and leaver.ca_hashes.isdisjoint(witnesses[0].ca_hashes):
            yield _foreign(leaver, witnesses[0].title)
        elif problem := _mistaken(leaver, fleet, {}):
            yield problem


def _foreign(leaver: Leaver, reference: str) -> str:
    return (
        f"{leaver.title}: it belongs to another cluster than {reference}, since their CAs differ. Correct the "
        f"inventory's addresses. If its own cluster is gone, run reset.yml with {_alone(leaver)}."
    )


def _alone(leaver: Leaver) -> str:
    return f"--limit {leaver.name} -e kube_reset_without_cluster=true"


def _mistaken(leaver: Leaver, fleet: Fleet, nodes: Mapping[str, Node]) -> str | None:
    listing, identity = leaver.listing, leaver.identity or Identity()
    name = identity.node_name or leaver.node_name
    node = nodes.get(name, Node(name))
    own = _fit(listing, node, identity.addresses)
    meant = [other.name for other in nodes.values() if _fit(listing, other) > own]
    # Two names that fit alike are one machine listed twice. Two addresses that do leave it open who is meant.
    to_beat = _Fit.NONE if own is _Fit.ADDRESS else own
    others = [fleet.listing(other) for other in fleet.inventory.hosts if other != listing.name]
    rivals = [other.name for other in others if _fit(other, node, identity.addresses) > to_beat]
    if identity.node_name:
        return _another_node(listing, identity, own, meant, rivals)
    if leaver.identity and meant:
        return (
            f"{leaver.name}: the machine that answers is called {name} and is no node, but the inventory means the "
            f"Node {listed(meant)}. {_CORRECT}, or if that node's machine is gone, run with -e reset_nodes=false."
        )
    rivals = list(fleet.matches[listing.name].rivals) or rivals
    if not rivals or name not in nodes:
        return None
    if leaver.identity:
        return (
            f"{leaver.name}: it is not a node, and the Node {name} is another machine of the same name, the host "
            f"{listed(rivals)}. To clean the host and leave that Node alone, run reset.yml with {_alone(leaver)}."
        )
    return (
        f"{leaver.name}: the Node {name} would be deleted for it, but that is the host {listed(rivals)}. "
        f"{_CORRECT}, or name its own Node in kube_override_hostname."
    )


def _another_node(
    listing: Listing, identity: Identity, own: _Fit, meant: Sequence[str], rivals: Sequence[str]
) -> str | None:
    name = identity.node_name
    if listing.kube_override_hostname and own is _Fit.NONE:
        cause = f"its kube_override_hostname is {listing.kube_override_hostname}"
    elif meant:
        cause = f"the inventory means the Node {listed(meant)}"
    elif rivals:
        cause = f"that is the host {listed(rivals)}"
    elif listing.ip and own is _Fit.NONE:
        cause = f"it does not have the ip {listing.ip}"
    else:
        return None
    return (
        f"{listing.name}: the machine that answers is the node {name}, but {cause}. {_CORRECT}. "
        f"If this machine is the one to go, give {listing.name} the variable kube_override_hostname={name}."
    )


def _guessed(leaver: Leaver, fleet: Fleet) -> str | None:
    """A Ready Node that shares only a first label is more likely another domain's than this dead host's."""
    node, evidence = fleet.node_of(leaver.name), fleet.matches[leaver.name].evidence
    if leaver.identity or (
        fleet.node_name(leaver.name) and not (node and node.ready and evidence is Evidence.FIRST_LABEL)
    ):
        return None
    return (
        f"{leaver.name}: it is not contacted, and its name is too little to go by for the Node {leaver.node_name}. "
        f"If that is its own, give it the variable kube_override_hostname={leaver.node_name}."
    )


def _unmatched(leaver: Leaver, fleet: Fleet) -> str | None:
    """With no Node, a dead host has been removed already, unless its Node is there under a name that nobody gave."""
    cluster = fleet.cluster
    if cluster is None or leaver.identity or leaver.node_name in cluster.nodes:
        return None
    if leaver.listing.kube_override_hostname or leaver.name in cluster.removed_nodes.values():
        return None
    owned = {found.node_name for found in fleet.matches.values() if found.is_own}
    unclaimed = [node.name for node in cluster.nodes.values() if not node.ready and node.name not in owned]
    if not unclaimed:
        return None
    return (
        f"{leaver.name}: no Node has its name or address, while no host is listed for the NotReady "
        f"{listed(unclaimed)}. Give {leaver.name} its node's name, as in kube_override_hostname={unclaimed[0]}."
    )
