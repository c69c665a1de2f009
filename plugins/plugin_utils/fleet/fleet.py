"""The inventory, the cluster and the hosts, each as it was read once."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils.cluster.nodes import Node
from ...module_utils.cluster.snapshot import Cluster
from ..inventory.groups import Inventory
from .host import Host


@dataclass(frozen=True)
class Fleet:
    inventory: Inventory
    # None while there is no cluster.
    cluster: Cluster | None = None
    # By inventory name, the hosts that answered and were not refused.
    hosts: dict[str, Host] = field(default_factory=dict)

    def node_of(self, name: str) -> Node | None:
        return self.cluster.nodes.get(self.hosts[name].node_name) if self.cluster else None

    @property
    def unlisted_nodes(self) -> list[str]:
        """Without the names of the hosts that --limit leaves out, their nodes would look like strays."""
        if not self.cluster or not set(self.hosts).issuperset(self.inventory.hosts):
            return []
        return sorted(set(self.cluster.nodes) - {host.node_name for host in self.hosts.values()})
