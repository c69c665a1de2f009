"""The inventory, the cluster and the hosts, each as it was read once."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

from ...module_utils.cluster.nodes import Node
from ...module_utils.cluster.rollout.ledger import read_record
from ...module_utils.cluster.rollout.marks import CORDON, FAILED
from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.errors import Refusal
from ...module_utils.release.versions import Version
from ...module_utils.wording import listed
from ..inventory.groups import Inventory
from .host import Host
from .matching import Listing, Match, match


@dataclass(frozen=True)
class Fleet:
    inventory: Inventory
    # None while there is no cluster.
    cluster: Cluster | None = None
    # By inventory name, the hosts that answered and were not refused.
    hosts: dict[str, Host] = field(default_factory=dict)
    # For a job that must find the Nodes of the other hosts too.
    listings: dict[str, Listing] = field(default_factory=dict)

    def listing(self, name: str) -> Listing:
        return self.listings.get(name) or Listing(name)

    def is_of_another_cluster(self, name: str) -> bool:
        trusted = set(self.hosts[name].identity.ca_hashes) if name in self.hosts else set()
        ours = self.cluster.ca_hashes if self.cluster else []
        return bool(trusted and ours) and trusted.isdisjoint(ours)

    @cached_property
    def matches(self) -> dict[str, Match]:
        """The name that another cluster has given a host says nothing of our Nodes."""
        listings = list(map(self.listing, dict.fromkeys([*self.inventory.hosts, *self.hosts])))
        answers = {name: host for name, host in self.hosts.items() if not self.is_of_another_cluster(name)}
        nodes, removed = (self.cluster.nodes, self.cluster.removed_nodes) if self.cluster else ({}, {})
        return match(listings, nodes, answers, removed)

    def node_of(self, name: str) -> Node | None:
        found = self.matches[name]
        return self.cluster.nodes[found.node_name] if self.cluster and found.is_own else None

    def unfinished_job(self, name: str) -> str | None:
        """The job that has begun its node's turn, and not ended it."""
        node = self.node_of(name)
        if not (node and self.cluster):
            return None
        if node.name in self.cluster.claimed_nodes:
            return self.cluster.claimed_nodes[node.name]
        for mark in (FAILED, CORDON) if node.cordoned else (FAILED,):
            if mark in node.annotations:
                return str(read_record(node.annotations[mark], f"{node.name}: the annotation {mark}").get("job"))
        return None

    def node_name(self, name: str) -> str | None:
        """Its Node's, or the one that its Node would have. None where a Node of that name is not its own."""
        found = self.matches[name]
        return (
            found.node_name if found.is_own or not self.cluster or found.node_name not in self.cluster.nodes else None
        )

    def host_from_node(self, name: str) -> Host:
        """Who a host is, for a job that does not contact it."""
        node, node_name = self.node_of(name), self.node_name(name)
        if node_name is None:
            raise Refusal(f"{name}: {self.why_no_node(name)}")
        if node is None:
            return Host(node_name, os="windows" if name in self.inventory.windows else "linux")
        return Host(node.name, node.address, node.os, joined=True, version=Version.parse_or_none(node.kubelet))

    def why_no_node(self, name: str) -> str:
        """For a host whose node_name is None."""
        found = self.matches[name]
        whose = f"the host {listed(found.rivals)}" if found.rivals else "another machine"
        return f"the Node {found.node_name} seems to be {whose}. Give its own Node's name in kube_override_hostname."

    @property
    def unlisted_nodes(self) -> list[str]:
        """Without the names of the hosts that --limit leaves out, their nodes would look like strays."""
        if not self.cluster or not set(self.hosts).issuperset(self.inventory.hosts):
            return []
        return sorted(set(self.cluster.nodes) - {host.node_name for host in self.hosts.values()})
