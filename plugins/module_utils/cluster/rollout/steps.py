"""The steps of kube_rollout by name, for the module and its action plugin."""

from __future__ import annotations

from typing import Any

from .drain import drain
from .gate import await_api, gate, gate_after_rollback
from .next_wave import claim_wave, lock_api_servers, unlock_api_servers
from .plan import UPGRADE
from .removal import delete_nodes
from .session import Step
from .state import CANARIES, EVERY_NODE, NO_NODE
from .wave_end import release, uncordon
from .waves import POOLS

STEPS: dict[str, Step] = {
    "lock": lock_api_servers,
    "unlock": unlock_api_servers,
    "claim": claim_wave,
    "drain": drain,
    "await_api": await_api,
    "gate": gate,
    "gate_after_rollback": gate_after_rollback,
    "uncordon": uncordon,
    "delete": delete_nodes,
    "release": release,
}

ARGUMENTS: dict[str, dict[str, Any]] = {
    "step": {"type": "str", "required": True, "choices": ["plan", "roll_call", *STEPS]},
    "job": {"type": "str", "default": UPGRADE},
    "probe": {"type": "str", "choices": [NO_NODE, CANARIES, EVERY_NODE], "default": CANARIES},
    "state": {"type": "dict"},
    "pools": {"type": "list", "elements": "str", "choices": list(POOLS), "default": list(POOLS)},
    "controller": {"type": "dict"},
}
