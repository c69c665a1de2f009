"""What a run's record is made from, beside the events of its nodes."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from ...module_utils.cluster.node_events import NodeEvent, NodeVersions
from ..fleet.fleet import Fleet
from ..fleet.host import PlanStep


@dataclass(frozen=True)
class Opened:
    """One of our playbooks begins. One that only reads, or only checks, has no folder."""

    folder: str


@dataclass(frozen=True)
class PlannedHost:
    host: str
    node: str
    os: str | None = None
    steps: list[str] = field(default_factory=list)
    costs: list[str] = field(default_factory=list)
    versions: NodeVersions | None = None
    target_version: str | None = None
    joins: bool = False
    cordoned: bool = False


@dataclass(frozen=True)
class Planned:
    lines: list[str]
    hosts: list[PlannedHost] = field(default_factory=list)
    api_server: str = ""
    has_work: bool = False
    # Of a plan of the waves: the hosts that get a turn. An earlier run may have finished the others.
    due: list[str] | None = None


@dataclass(frozen=True)
class Confirmed:
    question: str
    by: str


@dataclass(frozen=True)
class Said:
    text: str
    at: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Warned:
    text: str


@dataclass(frozen=True)
class Concluded:
    """The job has come to its last task."""

    summary: str
    # If the change window has stopped it, the hosts that it has left.
    left: list[str] | None = None


@dataclass(frozen=True)
class Changed:
    # None for a task that is about the whole fleet.
    host: str | None
    # Empty where other events say it better.
    task: str


@dataclass(frozen=True)
class Failed:
    host: str | None
    task: str
    message: str
    remedy: str
    at: float = field(default_factory=time.time)
    # Then the rollout says what becomes of the host.
    is_rescued: bool = False


@dataclass(frozen=True)
class Written:
    """The files' common path, and what writing them took."""

    stem: str
    seconds: float


Event = Opened | Planned | Confirmed | Said | Warned | Concluded | Changed | Failed | Written | NodeEvent


def planned(
    fleet: Fleet, steps: Mapping[str, Sequence[PlanStep]], lines: Sequence[str] = (), *, has_work: bool = True
) -> Planned:
    """`steps` has every host with which the run has work."""
    hosts = [_planned_host(fleet, name, own) for name, own in steps.items()]
    return Planned(list(lines), hosts, fleet.cluster.api_server if fleet.cluster else "", has_work)


def _planned_host(fleet: Fleet, name: str, steps: Sequence[PlanStep]) -> PlannedHost:
    host, node = fleet.hosts.get(name), fleet.node_of(name)
    versions = NodeVersions(str(host.version)) if host and host.joined and host.version else None
    if node and fleet.cluster:
        api_server = fleet.cluster.versions.apiservers.get(node.name)
        versions = replace(NodeVersions.of(node), api_server=str(api_server) if api_server else None)
    return PlannedHost(
        name,
        node.name if node else fleet.matches[name].node_name,
        host.os if host else node.os if node else None,
        steps=[step.summary for step in steps],
        costs=sorted({step.cost for step in steps}),
        versions=versions,
        target_version=str(host.target_version) if host and host.target_version else None,
        joins=bool(host and host.needs_join),
        cordoned=bool(node and node.cordoned),
    )
