"""Which Node is which host's, also for hosts that cannot be asked.

Each host claims one Node, by the best evidence that it has, and each Node goes to the best claim.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

from ...module_utils.cluster.nodes import Node
from ...module_utils.names import HOST_ANNOTATION
from .host import Host


class Evidence(IntEnum):
    NONE = 0
    # Hosts of two domains can share it.
    FIRST_LABEL = 1
    ADDRESS = 2
    # The name under which a host that is no node would join. A clone shares it.
    HOSTNAME = 3
    # A join has noted the host's name on the Node.
    RECORD = 4
    NAME = 5
    OVERRIDE = 6
    CERTIFICATE = 7


@dataclass(frozen=True)
class Listing:
    """What the inventory says of a host."""

    name: str
    kube_override_hostname: str = ""
    ip: str = ""
    access_ip: str = ""
    ansible_host: str = ""

    @property
    def aliases(self) -> list[str]:
        return [alias for alias in (self.name, self.ip, self.access_ip, self.ansible_host) if alias]

    @property
    def address(self) -> str:
        return self.ip or self.ansible_host or self.name

    def evidence_for(self, node: Node, other_addresses: Collection[str] = ()) -> set[Evidence]:
        if self.kube_override_hostname:
            return {Evidence.OVERRIDE} if self.kube_override_hostname.lower() == node.name else set()
        name = self.name.lower()
        holds = {
            Evidence.NAME: name == node.name,
            Evidence.RECORD: node.annotations.get(HOST_ANNOTATION) == self.name,
            Evidence.ADDRESS: self.address in (node.address, *other_addresses),
            Evidence.FIRST_LABEL: name.startswith(f"{node.name}.") or node.name.startswith(f"{name}."),
        }
        return {evidence for evidence, is_true in holds.items() if is_true}


@dataclass(frozen=True)
class Match:
    # Of the Node that the host claims, or of the one that it would have.
    node_name: str
    evidence: Evidence = Evidence.NONE
    # The other hosts whose claims to that Node are as good, or better.
    rivals: tuple[str, ...] = ()
    is_own: bool = False


def match(
    listings: Sequence[Listing], nodes: Mapping[str, Node], answers: Mapping[str, Host], removed: Mapping[str, str]
) -> dict[str, Match]:
    """By host. `answers` are of the hosts that were asked, and `removed` is the cluster's removed_nodes."""
    index = _Index(nodes, {listing.name for listing in listings}, removed)
    matches, claims = {}, defaultdict(list)
    for listing in listings:
        answer = answers.get(listing.name)
        found = _as_told(listing, answer, nodes) if answer else index.guess(listing)
        matches[listing.name] = found
        if node := nodes.get(found.node_name):
            # Between two entries that lead to one machine, the inventory decides.
            backing = listing.evidence_for(node, answer.identity.addresses) if answer else ()
            claims[node.name].append(((found.evidence, max(backing, default=Evidence.NONE)), listing.name))
    for contenders in claims.values():
        best = max(strength for strength, host in contenders)
        leaders = sorted(host for strength, host in contenders if strength == best and best[0])
        # Two names are one machine that is listed twice. Two guesses leave it open whose the Node is.
        holders = leaders[:1] if best[0] >= Evidence.NAME else leaders
        for dummy, host in contenders:
            rivals = tuple(holder for holder in holders if holder != host)
            matches[host] = replace(matches[host], rivals=rivals, is_own=holders == [host])
    return matches


def _as_told(listing: Listing, host: Host, nodes: Mapping[str, Node]) -> Match:
    """A host that gives its node's name is given no other."""
    name, held = host.node_name, (host.address, *host.identity.addresses)
    if host.joined or host.identity.node_name == name:
        return Match(name, Evidence.CERTIFICATE)
    node = nodes.get(name)
    if node is None or (node.ready and node.address and any(held) and node.address not in held):
        return Match(name)
    return Match(name, max({Evidence.HOSTNAME, *listing.evidence_for(node)}))


class _Index:
    """Finds the Nodes that may be a host's without trying every one."""

    def __init__(self, nodes: Mapping[str, Node], hosts: Collection[str], removed: Mapping[str, str]) -> None:
        self._hosts, self._removed, self._removed_hosts = hosts, removed, set(removed.values())
        self._filed: dict[str, list[Node]] = defaultdict(list)
        for node in nodes.values():
            keys = {node.name.partition(".")[0], node.address, node.annotations.get(HOST_ANNOTATION, "")}
            for key in keys:
                self._filed[key].append(node)

    def guess(self, listing: Listing) -> Match:
        if listing.kube_override_hostname:
            return Match(listing.kube_override_hostname.lower(), Evidence.OVERRIDE)
        keys = {listing.name, listing.name.lower().partition(".")[0], listing.address}
        candidates = defaultdict(set)
        for node in (node for key in keys for node in self._filed.get(key, ())):
            found, recorded = listing.evidence_for(node), node.annotations.get(HOST_ANNOTATION)
            if recorded != listing.name and recorded in self._hosts:
                found.discard(Evidence.NAME)
            # The address of a host that we removed may be another machine's by now.
            if listing.name in self._removed_hosts and self._removed.get(node.name) != listing.name:
                found -= {Evidence.ADDRESS, Evidence.FIRST_LABEL}
            if listing.ip and node.address not in ("", listing.ip):
                found.discard(Evidence.FIRST_LABEL)
            for evidence in found:
                candidates[evidence].add(node.name)
        for evidence in sorted(candidates, reverse=True):
            if len(candidates[evidence]) == 1:
                return Match(candidates[evidence].pop(), evidence)
        return Match(listing.name.lower())
