"""Which Node is which host's, also for hosts that cannot be asked."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Iterable, List, Optional, Sequence

from ..cluster.nodes import Node
from ..cluster.rollout.settings import RolloutSettings
from ..release.versions import Version


@dataclass(frozen=True)
class Member:
    """A host of the inventory, as far as the cluster's side of the report needs it."""

    name: str
    # As the host itself, or else kube_override_hostname, gives it. Empty when neither does.
    node_name: str = ""
    addresses: List[str] = field(default_factory=list)
    # Whether an upgrade with the same --limit would take it.
    is_upgradable: bool = True
    # None for the cluster's version.
    wanted_version: Optional[Version] = None
    # The kubelet on its disk, which a package upgrade may have moved ahead of the running one.
    installed: Optional[Version] = None
    # Whether the host differs from the inventory in a way that takes a drain.
    needs_roll: bool = False
    settings: RolloutSettings = field(default_factory=RolloutSettings)


def match(members: Sequence[Member], nodes: Iterable[Node]) -> dict[str, str]:
    """Node names by host. Surer evidence is used first, and no Node goes to two hosts."""
    free = {node.name: node for node in nodes}
    by_address = {node.address: name for name, node in free.items()}
    by_short_name = {name.partition(".")[0]: name for name in free}
    unnamed = [member for member in members if not member.node_name]
    guesses = [
        *((member.name, member.node_name) for member in members),
        *((member.name, member.name.lower()) for member in unnamed),
        *((member.name, by_address.get(address, "")) for member in unnamed for address in member.addresses),
        *((member.name, by_short_name.get(member.name.lower().partition(".")[0], "")) for member in unnamed),
    ]
    found: dict[str, str] = {}
    for host, node in guesses:
        if host not in found and node in free:
            del free[node]
            found[host] = node
    return found
