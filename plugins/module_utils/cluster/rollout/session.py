"""Works on the cluster for a short while. The controller calls again until it is over, and shows progress between."""

from __future__ import annotations

import time
from typing import Any, Callable, Optional

from ...errors import Refusal
from ...records import dump
from ..client import SHORTEST_WATCH, ApiError, ApiUnavailable, Client
from ..node_events import NodeEvent, for_the_record
from .reader import Reader
from .state import GATE, Caller, Rollout

_LONGEST_CALL = 20
# Not all that a step waits for is in a list that can be watched: a time limit, the claims, a pod's log.
_LONGEST_WAIT, _BRIEF_WAIT = 5.0, 2.0
# An API server that is starting refuses requests for reasons of all kinds.
_UNSTEADY_SECONDS = 15


class Session:
    def __init__(self, client: Client, rollout: Rollout, caller: Caller) -> None:
        self.client = client
        self.rollout = rollout
        self.caller = caller
        self.seen = Reader(client)
        self.changed = False
        self.warnings: list[str] = []
        self.lines: list[str] = []
        self.events: list[NodeEvent] = []
        self.deadline = time.monotonic() + _LONGEST_CALL

    def result(self) -> dict[str, Any]:
        said = {"notices": self.warnings, "news": self.lines, **for_the_record(self.events)}
        return {"changed": self.changed, "state": dump(self.rollout), **said}


# Does what it can now. It returns what it still waits for, or None when it is over.
# It is run again after a lost race or an outage, so it must be safe to repeat from any point.
Step = Callable[[Session], Optional[str]]


def advance(session: Session, step: Step, longest_outage: float) -> str | None:
    """Gives what the step still waits for when the session's time is up, or it has lines for the log."""
    # A step has to see an outage for itself, so as not to blame a node for it.
    session.client.patience = 0
    last_outage = float("-inf")
    while True:
        began, is_away, seconds = time.monotonic(), False, _BRIEF_WAIT
        try:
            waiting = step(session)
            if waiting is None:
                return None
            seconds = _next_wait(session.rollout)
        except (ApiUnavailable, ApiError) as error:
            if _lost_a_race(error):
                waiting = "another writer, who was quicker"
            elif isinstance(error, ApiUnavailable) or began - last_outage < _UNSTEADY_SECONDS:
                waiting, is_away = "the API server, which does not answer", True
                last_outage = time.monotonic() if isinstance(error, ApiUnavailable) else last_outage
                _give_up_if_too_long(session.rollout.wait.outage, longest_outage, error)
            else:
                raise
        wait = session.rollout.wait
        session.client.wait_for_change(seconds)
        session.seen.forget()
        wait.count(time.monotonic() - began, is_outage=is_away)
        if time.monotonic() >= session.deadline or session.lines:
            return waiting


def _next_wait(rollout: Rollout) -> float:
    if rollout.phase == GATE and not rollout.wait.spent:
        # A gate's first look reads much that it does not wait for, and deletes pods. Each watch is a request.
        return SHORTEST_WATCH
    return _BRIEF_WAIT if rollout.wait.probe else _LONGEST_WAIT


def _lost_a_race(error: Refusal) -> bool:
    return isinstance(error, ApiError) and error.reason in ("Conflict", "AlreadyExists")


def _give_up_if_too_long(outage: float, longest: float, error: Refusal) -> None:
    if outage >= longest:
        cause = error.problems[0].splitlines()[0].partition(": ")[2]
        raise ApiUnavailable(
            f"The API server has been away for {outage:.0f} s: {cause}\nThat says nothing about any node, so the run "
            "stops without judging one. Check the control plane, then run the same command again."
        )
