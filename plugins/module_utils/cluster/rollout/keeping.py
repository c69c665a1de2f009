"""Keeps a run's claims alive between its steps, while a host works for longer than a claim lasts."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...errors import Refusal
from ..client import ApiError, Client
from .ledger import Ledger, server_time

_MOST_RACES = 10

ARGUMENTS: dict[str, dict[str, Any]] = {
    "state": {"type": "str", "required": True, "choices": ["kept", "held"]},
    "node": {"type": "str"},
    "controller": {"type": "dict"},
}


def renew_claims(client: Client, run: str, seconds: int) -> list[str]:
    """Gives the nodes that the run holds. A claim that it has given up, or lost to another run, stays so."""
    for dummy in range(_MOST_RACES):
        ledger = Ledger.read(client)
        mine = [name for name, claim in ledger.claims.items() if claim.run == run and claim.expires]
        if not mine:
            return []
        expires = server_time(client) + seconds
        ledger.claims.update({name: replace(ledger.claims[name], expires=expires) for name in mine})
        try:
            ledger.write(client)
        except ApiError as error:
            if error.reason != "Conflict":
                raise
        else:
            return mine
    raise Refusal("Other runs keep changing the claims, so this run's could not be renewed. Run it again.")


def require_claim(client: Client, run: str, seconds: int, node: str) -> None:
    """A renewal, and not a look: a claim that has just expired could be taken over a moment later."""
    if node not in renew_claims(client, run, seconds):
        raise Refusal(
            f"{node}: this run no longer holds the node, which may be back in service, so its host is left alone. "
            "Let the other run end, then run the same command again."
        )
