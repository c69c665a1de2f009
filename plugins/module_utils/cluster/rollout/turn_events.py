"""What one move has done to the turns of its wave, for the run's record."""

from __future__ import annotations

import time
from typing import Any, Iterator

from ..node_events import BEGAN, DELETED, DRAINED, ENDED, NodeEvent, NodeVersions
from .moves import Sight
from .state import PASSED, Rollout


def turn_events(before: Rollout, after: Rollout, seen: Sight) -> Iterator[NodeEvent]:
    """It costs no request, since a move that begins or ends a turn has read the Nodes."""
    earlier, now = {turn.target.node: turn for turn in before.turns}, time.time()
    for turn in after.turns:
        node, status = turn.target.node, after.outcomes.get(turn.target.host)
        was = earlier.get(node, turn)
        if turn.cordoned_at != was.cordoned_at:
            cost = "drain" if turn.drains or after.maintenance else "restart"
            yield NodeEvent(node, BEGAN, now, cost=cost, wave=after.wave_number, **_state(seen, node))
        if turn.drains and turn.drained_at != was.drained_at:
            yield NodeEvent(node, DRAINED, now)
        if status is None or status == before.outcomes.get(turn.target.host):
            continue
        if after.for_good and status == PASSED:
            yield NodeEvent(node, DELETED, now)
        else:
            yield NodeEvent(node, ENDED, now, status=status, **_state(seen, node))


def _state(seen: Sight, name: str) -> dict[str, Any]:
    marked = seen.nodes().get(name)
    return {"versions": NodeVersions.of(marked.node), "cordoned": marked.node.cordoned} if marked else {}
