"""The hosts that the variable `node` names."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils.errors import Refusal
from .groups import Inventory


def named_hosts(inventory: Inventory, named: Sequence[str], *, purpose: str = "", advice: str = "") -> list[str]:
    if not named:
        raise Refusal(f"node is empty. Name the hosts{purpose}, as in -e node=win-1,win-2.")
    if strangers := [name for name in named if name not in inventory.selected]:
        raise Refusal(
            f"node names {', '.join(strangers)}, but the inventory's fleet has no such host, or --limit leaves it out. "
            + (advice or f"Use the inventory's names, such as {(inventory.selected or inventory.hosts)[-1]}.")
        )
    return list(dict.fromkeys(named))
