"""The variables of maintenance.yml, and the hosts in maintenance that other playbooks leave alone."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...module_utils.cluster.rollout.state import END, START
from ...module_utils.settings import choice, setting, text
from .fleet import Fleet

_LONGEST_REASON = 500


def _reason(value: Any) -> str:
    reason = " ".join(text(value).split())
    if len(reason) > _LONGEST_REASON or not reason.isprintable():
        raise ValueError(f"is too long, or holds control characters. Write up to {_LONGEST_REASON} printable ones.")
    return reason


@dataclass(frozen=True)
class MaintenanceSettings:
    kube_maintenance: str = setting(choice(START, END), "")
    # A ticket's number often follows a #.
    kube_maintenance_reason: str = setting(_reason, "", is_commented=lambda value: False)


def left_alone(fleet: Fleet) -> list[str]:
    """The selected hosts that are in maintenance, unless the operator has named them."""
    unnamed = [name for name in fleet.inventory.selected if name not in fleet.inventory.named]
    return [name for name in unnamed if (node := fleet.node_of(name)) and node.in_maintenance]


def without_nodes(fleet: Fleet) -> Iterator[str]:
    for name, host in fleet.hosts.items():
        if not host.joined:
            yield (
                f"{name}: the cluster has no Node {host.node_name}. If its Node has another name, give that in "
                "kube_override_hostname. If it has none, cluster.yml joins it."
            )
