"""What upgrade-cluster.yml would do, from the planner that it uses itself."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Dict, List, Sequence

from ..cluster.rollout.plan import Host, make_plan
from ..cluster.rollout.state import UPGRADE
from ..cluster.rollout.view import View
from ..release.versions import Version

_MOST_LINES = 50


@dataclass(frozen=True)
class PlannedWave:
    pool: str
    nodes: List[str]
    canary: bool = False
    zone: str = ""


@dataclass(frozen=True)
class NextUpgrade:
    # False when nothing is due. The waves then show how a change to every node would go.
    due: bool
    versions: List[Version] = field(default_factory=list)
    api_servers: List[str] = field(default_factory=list)
    waves: List[PlannedWave] = field(default_factory=list)
    most_unavailable: Dict[str, int] = field(default_factory=dict)
    refusals: List[str] = field(default_factory=list)
    risks: List[str] = field(default_factory=list)
    losses: List[str] = field(default_factory=list)


def next_upgrade(hosts: Sequence[Host], view: View) -> NextUpgrade:
    away = {name for name, marked in view.standing.nodes.items() if marked.maintenance}
    hosts = [host for host in hosts if host.is_named or host.node_name not in away]
    due = any(h.needs_roll or h.changes_control_plane or view.standing.is_unfinished(h.node_name) for h in hosts)
    if due:
        plan = make_plan(UPGRADE, hosts, view)
    else:
        plan = make_plan("rehearsal", [replace(host, needs_roll=True) for host in hosts], view)
    return NextUpgrade(
        due=due,
        versions=sorted({target.version for target in plan.targets if target.version}),
        api_servers=[host.node_name for host in plan.api_servers],
        waves=[
            PlannedWave(wave.pool, list(wave.nodes), wave.canary, view.standing.nodes[wave.nodes[0]].zone)
            for wave in plan.waves
        ],
        most_unavailable={pool: room.limit for pool, room in plan.rooms.items()},
        refusals=_first(plan.problems),
        risks=_first(plan.forecast.risks),
        losses=_first(sorted(plan.forecast.losses)),
    )


def _first(lines: Sequence[str]) -> list[str]:
    return [*lines[:_MOST_LINES], *([f"and {len(lines) - _MOST_LINES} more"] if len(lines) > _MOST_LINES else [])]
