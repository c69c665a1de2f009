"""What one move has done to the turns of its wave, for the run's record."""

from __future__ import annotations

import time
from typing import Any, Iterator

from ..node_events import BEGAN, DELETED, DRAINED, ENDED, NodeEvent, NodeVersions
from . import state
from .moves import Sight
from .state import Rollout


def turn_events(before: Rollout, after: Rollout, seen: Sight) -> Iterator[NodeEvent]:
    """It costs no request, since a move that begins or ends a turn has read the Nodes."""
    now = time.time()
    for turn in after.turns:
        node, status = turn.target.node, after.outcomes.get(turn.target.host)
        if (before.phase, after.phase) == (state.CORDON, state.DRAIN):
            cost = "drain" if turn.drains or after.maintenance else "restart"
            yield NodeEvent(node, BEGAN, now, cost=cost, wave=after.wave_number, **_node_as_seen(seen, node))
        if turn.drains and turn.status == state.DRAINED and before.phase == state.DRAIN != after.phase:
            yield NodeEvent(node, DRAINED, now)
        if status is None or status == before.outcomes.get(turn.target.host):
            continue
        if after.for_good and status == state.PASSED:
            yield NodeEvent(node, DELETED, now)
        else:
            yield NodeEvent(node, ENDED, now, status=status, **_node_as_seen(seen, node))


def _node_as_seen(seen: Sight, name: str) -> dict[str, Any]:
    marked = seen.nodes().get(name)
    return {"versions": NodeVersions.of(marked.node), "cordoned": marked.node.cordoned} if marked else {}
