"""Runs a step for a short while. The controller calls again until it is over, and shows progress in between."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import Callable, Iterable, Optional

from ...errors import Refusal
from ..client import ApiError, ApiUnavailable, Client
from .ledger import API_SERVERS, CLAIMED, Claim, Ledger, server_time
from .state import Caller, Rollout

_LONGEST_CALL = 20
_LONGEST_REST = 10
# An API server that is starting refuses requests for reasons of all kinds.
_UNSTEADY_SECONDS = 15


class UnknownRuns(Exception):
    """Claims name other runs of this controller, and only it can tell whether they are alive."""

    def __init__(self, runs: Iterable[str]) -> None:
        super().__init__()
        self.runs = sorted(runs)


class Session:
    def __init__(self, client: Client, rollout: Rollout, caller: Caller) -> None:
        self.client = client
        self.rollout = rollout
        self.caller = caller
        self.changed = False
        self.warnings: list[str] = []
        self.deadline = time.monotonic() + min(_LONGEST_CALL, rollout.settings.kube_claim_timeout / 3)
        self._clock_offset: float | None = None
        self._renewed = False

    def now(self) -> int:
        if self._clock_offset is None:
            self._clock_offset = server_time(self.client) - time.monotonic()
        return int(self._clock_offset + time.monotonic())

    def held_by_others(self, ledger: Ledger) -> dict[str, Claim]:
        """The claims of other runs that are alive, as far as can be told."""
        others = {name: claim for name, claim in ledger.claims.items() if claim.run != self.caller.run}
        controller = self.caller.run.partition(":")[0]
        neighbours = {claim.run for claim in others.values() if claim.run.partition(":")[0] == controller}
        if neighbours - set(self.caller.alive):
            raise UnknownRuns(neighbours)
        return {
            name: claim
            for name, claim in others.items()
            if claim.expires > self.now() and self.caller.alive.get(claim.run, True)
        }

    def claim(self, rollout_id: str = "", stage: str = CLAIMED) -> Claim:
        expires = self.now() + self.rollout.settings.kube_claim_timeout
        return Claim(self.caller.run, self.caller.holder, self.rollout.job, rollout_id, stage, expires)

    def renew(self, stage: str | None = None) -> None:
        """Makes sure that the wave is still this run's, and stays so. Every write to a Node comes after this."""
        if self._renewed and stage is None:
            return
        ledger = Ledger.read(self.client)
        for turn in self.rollout.turns:
            claim = ledger.claims.get(turn.target.node)
            if claim is None or claim.run != self.caller.run:
                raise Refusal(
                    f"{turn.target.host}: this run's claim expired, and {claim.holder if claim else 'another run'} "
                    "took the node over. This run stops here. If its steps take that long, raise kube_claim_timeout."
                )
            reached = claim.stage if stage is None or turn.touched else stage
            ledger.claims[turn.target.node] = self.claim(turn.rollout_id, reached)
        ledger.write(self.client)
        self._renewed = True

    def give_up(self, finished: Iterable[str]) -> None:
        """Drops the claims on finished nodes. The run's others expire now, so that any controller may resume."""
        ledger = Ledger.read(self.client)
        dropped = {*finished, API_SERVERS}
        mine = [name for name, claim in ledger.claims.items() if claim.run == self.caller.run]
        for name in mine:
            claim = ledger.claims.pop(name)
            if name not in dropped:
                ledger.claims[name] = replace(claim, expires=0)
        if mine:
            ledger.write(self.client)
            self.changed = True


# Looks at the cluster once and does what it can. It returns what it still waits for, or None when it is over.
# It is run again after a lost race or an outage, so it must be safe to repeat from any point.
Step = Callable[[Session], Optional[str]]


def advance(session: Session, step: Step, longest_outage: float) -> str | None:
    """Gives what the step still waits for when the session's time is up."""
    wait, last_outage = session.rollout.wait, float("-inf")
    while True:
        began, is_away = time.monotonic(), False
        try:
            waiting = step(session)
            if waiting is None:
                return None
        except (ApiUnavailable, ApiError) as error:
            if _lost_a_race(error):
                waiting = "another writer, who was quicker"
            elif isinstance(error, ApiUnavailable) or began - last_outage < _UNSTEADY_SECONDS:
                waiting, is_away = "the API server, which does not answer", True
                last_outage = time.monotonic() if isinstance(error, ApiUnavailable) else last_outage
                _give_up_if_too_long(wait.outage, longest_outage, error)
            else:
                raise
        # On a large cluster one look takes a while, and should not be all that the API server does.
        time.sleep(min(max(1.0, time.monotonic() - began), _LONGEST_REST))
        if is_away:
            # Nothing that happens during an outage is a node's fault, so its time starts again.
            wait.outage += time.monotonic() - began
            wait.spent, wait.heartbeats = 0.0, {}
        else:
            wait.spent += time.monotonic() - began
        if time.monotonic() >= session.deadline:
            return waiting


def _lost_a_race(error: Refusal) -> bool:
    return isinstance(error, ApiError) and error.reason in ("Conflict", "AlreadyExists")


def _give_up_if_too_long(outage: float, longest: float, error: Refusal) -> None:
    if outage >= longest:
        cause = error.problems[0].splitlines()[0].partition(": ")[2]
        raise ApiUnavailable(
            f"The API server has been away for {outage:.0f} s: {cause}\nThat says nothing about any node, so the run "
            "stops without judging one. Check the control plane, then run the same command again."
        )
