"""Which hosts remove-node.yml and reset.yml take, and whether a cluster outlives them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...module_utils.errors import Refusal
from ..inventory.groups import Access, Inventory
from ..inventory.named_hosts import named_hosts


@dataclass(frozen=True)
class Choice:
    hosts: list[str]
    # The ways to the cluster, those through a host that stays first.
    access: list[Access]
    # There is nowhere to drain to, and the Nodes go with the control plane.
    takes_down: bool = False
    without_cluster: bool = False

    def question(self, titles: Sequence[str], inventory: Inventory) -> str:
        if not self.takes_down:
            return f"This takes {', '.join(titles)} out of the cluster, as the plan above shows."
        is_spared = set(self.hosts).isdisjoint(inventory.control_plane)
        loss = "" if is_spared else " The cluster is lost, with its etcd."
        return f"This resets {', '.join(titles)} with no drain.{loss}"


def for_removal(inventory: Inventory, named: Sequence[str]) -> Choice:
    advice = "A host that no longer exists can be listed by its Node's name alone, and removed with reset_nodes=false."
    hosts = named_hosts(inventory, named, purpose=" to remove", advice=advice)
    return Choice(hosts, sorted(inventory.access, key=lambda way: way.host in named))


def for_reset(inventory: Inventory, named: Sequence[str] | None, without_cluster: bool) -> Choice:
    """With --limit the cluster lives on, and must not be left with dead Nodes and etcd members."""
    selected = set(inventory.selected)
    if named is not None and not selected.issubset(for_removal(inventory, named).hosts):
        raise Refusal(
            f"node names {', '.join(named)}, but reset.yml resets every selected host, so nothing was changed. "
            "Use remove-node.yml, or choose the hosts with --limit."
        )
    takes_down = without_cluster or bool(inventory.control_plane and selected.issuperset(inventory.control_plane))
    access = sorted(inventory.access, key=lambda way: way.host in selected)
    return Choice(inventory.selected, access, takes_down, without_cluster)
