"""Finds hosts that are not the machines which the inventory means, before anything is destroyed.

An inventory name need not be a node's name. So a host is refused when something fits better than what answered.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...module_utils.cluster.nodes import Node
from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.wording import listed
from ..fleet.identity import Identity
from .listing import Fit, Listing

_CORRECT = "Correct its address in the inventory"


@dataclass(frozen=True)
class Leaver:
    listing: Listing
    # The Node that would be deleted.
    node_name: str
    # None for a host that is not contacted.
    identity: Identity | None = None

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


def in_a_cluster(leavers: Sequence[Leaver], fleet: Sequence[Listing], cluster: Cluster) -> Iterator[str]:
    for leaver in leavers:
        if leaver.ca_hashes and leaver.ca_hashes.isdisjoint(cluster.ca_hashes):
            yield _foreign(leaver, "the one that was read")
        elif problem := _mistaken(leaver, fleet, cluster.nodes) or _unmatched(leaver, fleet, cluster):
            yield problem


def in_a_take_down(
    leavers: Sequence[Leaver], fleet: Sequence[Listing], control_plane: Collection[str], *, without_cluster: bool
) -> Iterator[str]:
    """The API server may be gone, so the control-plane hosts' own files say which cluster is meant."""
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


def _mistaken(leaver: Leaver, fleet: Sequence[Listing], nodes: Mapping[str, Node]) -> str | None:
    listing, identity = leaver.listing, leaver.identity or Identity()
    name = identity.node_name or leaver.node_name
    node = nodes.get(name, Node(name))
    own = listing.fit(node, identity.addresses)
    meant = [other.name for other in nodes.values() if listing.fit(other) > own]
    # Two names that fit alike are one machine listed twice. Two addresses that do leave it open who is meant.
    to_beat = Fit.NONE if own is Fit.ADDRESS else own
    rivals = [other.name for other in fleet if other != listing and other.fit(node, identity.addresses) > to_beat]
    if identity.node_name:
        return _another_node(listing, identity, own, meant, rivals)
    if leaver.identity and meant:
        return (
            f"{leaver.name}: the machine that answers is called {name} and is no node, but the inventory means the "
            f"Node {listed(meant)}. {_CORRECT}, or if that node's machine is gone, run with -e reset_nodes=false."
        )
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
    listing: Listing, identity: Identity, own: Fit, meant: Sequence[str], rivals: Sequence[str]
) -> str | None:
    name = identity.node_name
    if listing.kube_override_hostname and own is Fit.NONE:
        cause = f"its kube_override_hostname is {listing.kube_override_hostname}"
    elif meant:
        cause = f"the inventory means the Node {listed(meant)}"
    elif rivals:
        cause = f"that is the host {listed(rivals)}"
    elif listing.ip and own is Fit.NONE:
        cause = f"it does not have the ip {listing.ip}"
    else:
        return None
    return (
        f"{listing.name}: the machine that answers is the node {name}, but {cause}. {_CORRECT}. "
        f"If this machine is the one to go, give {listing.name} the variable kube_override_hostname={name}."
    )


def _unmatched(leaver: Leaver, fleet: Sequence[Listing], cluster: Cluster) -> str | None:
    """With no Node, a dead host has been removed already, unless its Node is there under a name that nobody gave."""
    is_settled = leaver.listing.kube_override_hostname or leaver.name in cluster.removed_nodes.values()
    if leaver.identity or leaver.node_name in cluster.nodes or is_settled:
        return None
    unclaimed = [
        node.name
        for node in cluster.nodes.values()
        if not node.ready and not any(listing.fit(node) for listing in fleet)
    ]
    if not unclaimed:
        return None
    return (
        f"{leaver.name}: no Node has its name or address, while no host is listed for the NotReady "
        f"{listed(unclaimed)}. Give {leaver.name} its node's name, as in kube_override_hostname={unclaimed[0]}."
    )
