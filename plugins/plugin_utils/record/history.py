"""Makes a run's record from its events. An event costs the same, however large the fleet."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from ...module_utils.cluster import node_events
from ...module_utils.cluster.node_events import NodeEvent, NodeVersions
from ...module_utils.cluster.rollout import state
from ...module_utils.release.versions import Version
from ...module_utils.stamps import stamp_of
from ..fleet.host import CONTROL_PLANE, DRAIN, RESTART
from . import record as kept
from .events import Changed, Concluded, Confirmed, Event, Failed, Planned, PlannedHost, Said, Warned
from .record import (
    Confirmation,
    Cordon,
    Failure,
    LogEntry,
    MovedPod,
    NodeRecord,
    Record,
    Run,
    Shortfall,
    Turn,
    WorkloadRecord,
    seconds_between,
)

MOST_FAILURES = 100
LONGEST_MESSAGE = 20_000
_COSTS_OF_TURNS = CONTROL_PLANE, DRAIN, RESTART
_TURN_RESULTS = {state.ROLLED_BACK: kept.ROLLED_BACK, state.FAILED: kept.FAILED, state.SPARED: kept.NOT_REACHED}


@dataclass
class _Course:
    """One host's way through the run. A playbook may hold several jobs, and the last to plan for it counts."""

    node: NodeRecord
    plan: PlannedHost | None = None
    earlier_turns: int = 0
    # A result that no turn gives.
    fate: str = ""
    has_failed: bool = False
    # False once the waves are planned without it.
    is_due: bool = True
    # Whether its job has ended, and has left nothing of it.
    is_through: bool = False

    def result(self, *, is_through: bool) -> str:
        turns = [turn for turn in self.node.turns[self.earlier_turns :] if turn.result != kept.NOT_REACHED]
        if self.has_failed:
            return kept.FAILED
        if turns and turns[-1].result != kept.DONE:
            return turns[-1].result
        if self.fate:
            return self.fate
        if turns:
            return kept.PARTIAL if not is_through and self._has_more_to_do(turns) else kept.DONE
        # It may have downloaded what its turn needs.
        if self._costs(*_COSTS_OF_TURNS):
            return kept.NOT_REACHED if self.is_due else kept.SKIPPED
        if is_through:
            return kept.JOINED if self.plan and self.plan.joins else kept.DONE
        return kept.CHANGED if self.node.changes else kept.NOT_REACHED

    def _costs(self, *costs: str) -> bool:
        return self.plan is not None and any(cost in costs for cost in self.plan.costs)

    def _has_more_to_do(self, turns: list[Turn]) -> bool:
        """Its API server has had its turn and its kubelet has not, or it has stopped at a release on the way."""
        if self.plan is None:
            return False
        if all(turn.cost == CONTROL_PLANE for turn in turns):
            return self._costs(DRAIN, RESTART)
        wanted, after = Version.parse_or_none(self.plan.target_version), self.node.after
        return wanted is not None and wanted != Version.parse_or_none(after and after.kubelet)


class History:
    def __init__(self, run: Run, started: float, scrub: Callable[[str], str]) -> None:
        """Names and versions are kept as they are. All other text is scrubbed."""
        self._record = Record(kept.FORMAT, run, stamp_of(started), stamp_of(started))
        self._scrub = scrub
        self._by_host: dict[str, _Course] = {}
        self._by_node: dict[str, _Course] = {}
        self._of_last_plan: list[_Course] = []
        self._failures: dict[tuple[str, str], Failure] = {}
        self._warnings: dict[str, None] = {}
        self._workloads: dict[str, WorkloadRecord] = {}
        # Up to when each workload's time below its replicas has been counted.
        self._counted: dict[str, float] = {}
        self._has_failed_in_turn = self._is_cut_short = False

    @property
    def takes_failures(self) -> bool:
        """Whether a further one would be kept with its message."""
        return len(self._failures) < MOST_FAILURES

    def add(self, event: Event) -> None:
        record = self._record
        match event:
            case Planned():
                self._plan(event)
            case Confirmed():
                record.confirmations.append(Confirmation(self._scrub(event.question), event.by))
            case Said():
                record.log.append(LogEntry(stamp_of(event.at), self._scrub(event.text)))
            case Warned():
                self._warnings[self._scrub(event.text)] = None
            case Concluded():
                record.summary.append(self._scrub(event.summary))
                left, self._is_cut_short = set(event.left or ()), self._is_cut_short or event.left is not None
                for course in self._of_last_plan:
                    course.is_through = course.node.host not in left
            case Changed():
                record.changed, task = True, self._scrub(event.task)
                changes = self._course(event.host).node.changes if event.host else record.cluster_changes
                changes += [task] if task and task not in changes else []
            case Failed():
                self._fail(event)
            case NodeEvent(kind=node_events.BELOW):
                self._add_shortfall(event)
            case NodeEvent() if event.node in self._by_node or event.kind != node_events.WORKS:
                self._see(self._by_node.get(event.node) or self._course(event.node), event)

    def record(self, now: float, *, failed: bool | None = None) -> Record:
        """`failed` is Ansible's own verdict, once the run has ended."""
        failures = [replace(each, hosts=list(dict.fromkeys(each.hosts))) for each in self._failures.values()]
        record = replace(self._record, updated=stamp_of(now), failures=failures, nodes=[])
        record.warnings, record.workloads = list(self._warnings), list(self._workloads.values())
        is_done = failed is False and not self._is_cut_short
        for course in self._by_host.values():
            node = course.node
            node.result = course.result(is_through=is_done or course.is_through)
            spans = (seconds_between(cordon.since, cordon.until or record.updated) for cordon in node.cordons)
            node.out_of_service_seconds = sum(spans)
            record.nodes.append(node)
        if failed is None:
            return record
        return replace(
            record, ended=record.updated, result=kept.DONE if is_done else kept.FAILED if failed else kept.PARTIAL
        )

    def _course(self, host: str) -> _Course:
        return self._by_host.get(host) or self._by_host.setdefault(host, _Course(NodeRecord(host)))

    def _workload(self, name: str) -> WorkloadRecord:
        return self._workloads.setdefault(name, WorkloadRecord(name))

    def _add_shortfall(self, event: NodeEvent) -> None:
        """A second in which two waves' pods were missing counts once."""
        workload, seconds = self._workload(event.workload), event.seconds or 0.0
        since = max(event.at, self._counted.get(event.workload, event.at))
        until = self._counted[event.workload] = max(since, event.at + seconds)
        workload.below_replicas_seconds = round((workload.below_replicas_seconds or 0) + until - since, 1)
        workload.shortfalls.append(Shortfall(stamp_of(event.at), round(seconds, 1), event.status == node_events.BACK))

    def _plan(self, event: Planned) -> None:
        self._record.plan += self._scrub("\n".join(event.lines)).splitlines()
        self._record.api_server = self._scrub(event.api_server) or self._record.api_server
        if event.hosts:
            self._of_last_plan = list(map(self._plan_host, event.hosts))
        if event.due is not None:
            due = set(event.due)
            for course in self._of_last_plan:
                course.is_due = course.node.host in due

    def _plan_host(self, host: PlannedHost) -> _Course:
        course = self._by_node[host.node] = self._course(host.host)
        node = course.node
        node.node, node.os = host.node, host.os
        node.steps += map(self._scrub, host.steps)
        if course.plan is None:
            node.before = host.versions
            node.cordons = [Cordon(self._record.started, found=True)] * host.cordoned
        course.plan, course.earlier_turns, course.fate, course.is_through = host, len(node.turns), "", False
        return course

    def _fail(self, event: Failed) -> None:
        if self.takes_failures:
            message = self._scrub(event.message)
            if len(message) > LONGEST_MESSAGE:
                # A message opens with the cause, and closes with the remedy.
                half = LONGEST_MESSAGE // 2
                message = f"{message[:half]}\n[... the run's output has the rest ...]\n{message[-half:]}"
            key = self._scrub(event.task), message
        else:
            key = "Further tasks", "The run's output has their messages."
        failure = self._failures.setdefault(key, Failure(stamp_of(event.at), [], *key, event.remedy))
        self._has_failed_in_turn = True
        if event.host:
            failure.hosts.append(event.host)
            self._course(event.host).has_failed |= not event.is_rescued

    def _see(self, course: _Course, event: NodeEvent) -> None:
        node, at = course.node, stamp_of(event.at)
        turn = node.turns[-1] if node.turns and node.turns[-1].ended is None else None
        if event.kind == node_events.BEGAN:
            node.turns.append(Turn(event.cost, event.wave, at))
            node.before = node.before or event.versions
            self._record.changed, self._has_failed_in_turn = True, False
        elif event.kind == node_events.EVICTED:
            node.pods.append(MovedPod(event.pod, event.workload, at))
            self._workload(event.workload)
        elif event.kind == node_events.DRAINED and turn:
            turn.drained = at
        elif event.kind == node_events.WORKS:
            _note_versions(node, event.versions)
            course.fate = kept.JOINED if course.plan and course.plan.joins else course.fate
        elif event.kind in (node_events.ENDED, node_events.DELETED):
            self._end(course, turn, event)
        if event.cordoned and not node.is_out:
            node.cordons.append(Cordon(at))
        elif node.is_out and (event.cordoned is False or event.kind == node_events.DELETED):
            node.cordons[-1].until = at

    def _end(self, course: _Course, turn: Turn | None, event: NodeEvent) -> None:
        result = _TURN_RESULTS.get(event.status, kept.DONE)
        # The control plane's lock is given up also after a failure.
        if turn and turn.cost == CONTROL_PLANE and self._has_failed_in_turn:
            result = kept.FAILED
        else:
            _note_versions(course.node, event.versions)
        if turn:
            turn.ended, turn.result = stamp_of(event.at), result
        if event.kind == node_events.DELETED:
            course.node.after, course.fate = None, kept.REMOVED


def _note_versions(node: NodeRecord, versions: NodeVersions | None) -> None:
    """A Node says nothing of its API server, and the other way round."""
    if versions:
        seen = {name: version for name, version in vars(versions).items() if version}
        node.after = replace(node.after or node.before or NodeVersions(), **seen)
