"""Makes a run's record from its events. An event costs the same, however large the fleet."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from ...module_utils.cluster import node_events
from ...module_utils.cluster.node_events import NodeEvent, NodeVersions
from ...module_utils.cluster.rollout import state
from ...module_utils.release.versions import Version
from ..fleet.host import CONTROL_PLANE, DRAIN, RESTART
from ..reports.text import stamp
from . import record as kept
from .events import Changed, Concluded, Confirmed, Event, Failed, Planned, PlannedHost, Said
from .record import Confirmation, Cordon, Failure, LogEntry, MovedPod, NodeRecord, Record, Run, Turn, seconds_between

MOST_FAILURES = 100
LONGEST_MESSAGE = 20_000
_TURN_RESULTS = {state.ROLLED_BACK: kept.ROLLED_BACK, state.FAILED: kept.FAILED, state.SPARED: kept.NOT_REACHED}


class History:
    def __init__(self, run: Run, started: float, scrub: Callable[[str], str]) -> None:
        """Names and versions are kept as they are. All other text is scrubbed."""
        self._record = Record(kept.FORMAT, run, stamp(started), stamp(started))
        self._scrub = scrub
        self._hosts: dict[str, NodeRecord] = {}
        self._nodes: dict[str, NodeRecord] = {}
        self._planned: dict[str, PlannedHost] = {}
        self._failures: dict[tuple[str, str], Failure] = {}
        self._failed_hosts: set[str] = set()
        self._has_failed_in_turn = False
        # By host, `joined` or `removed`.
        self._fates: dict[str, str] = {}

    @property
    def takes_failures(self) -> bool:
        """Whether a further one would be kept with its message."""
        return len(self._failures) < MOST_FAILURES

    def add(self, event: Event) -> None:
        record = self._record
        match event:
            case Planned():
                record.plan += self._scrub("\n".join(event.lines)).splitlines()
                record.api_server = self._scrub(event.api_server) or record.api_server
                for host in event.hosts:
                    self._plan(host)
            case Confirmed():
                record.confirmations.append(Confirmation(self._scrub(event.question), event.by))
            case Said():
                record.log.append(LogEntry(stamp(event.at), self._scrub(event.text)))
            case Concluded():
                record.summary.append(self._scrub(event.summary))
            case Changed():
                record.changed, task = True, self._scrub(event.task)
                changes = self._host(event.host).changes if event.host else record.cluster_changes
                changes += [task] if task and task not in changes else []
            case Failed():
                self._fail(event)
            case NodeEvent():
                self._see(event)

    def record(self, now: float, *, failed: bool | None = None) -> Record:
        """`failed` is Ansible's own verdict, once the run has ended."""
        record = replace(self._record, updated=stamp(now), failures=list(self._failures.values()))
        is_through = failed is False or bool(record.summary)
        for name, node in self._hosts.items():
            node.result = kept.FAILED if name in self._failed_hosts else self._result(node, is_through)
            spans = (seconds_between(cordon.since, cordon.until or record.updated) for cordon in node.cordons)
            node.out_of_service_seconds = sum(spans)
        record.nodes = list(self._hosts.values())
        if failed is None:
            return record
        has_left = any(node.result in (kept.NOT_REACHED, kept.PARTIAL) for node in record.nodes)
        result = kept.FAILED if failed else kept.PARTIAL if has_left else kept.DONE
        return replace(record, ended=record.updated, result=result)

    def _host(self, name: str) -> NodeRecord:
        return self._hosts.get(name) or self._hosts.setdefault(name, NodeRecord(name))

    def _plan(self, host: PlannedHost) -> None:
        node = self._nodes[host.node] = self._host(host.host)
        node.node, node.os = host.node, host.os
        node.steps += map(self._scrub, host.steps)
        if host.host not in self._planned:
            node.before = host.versions
            node.cordons = [Cordon(self._record.started, found=True)] * host.cordoned
        self._planned[host.host] = host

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
        failure = self._failures.setdefault(key, Failure(stamp(event.at), [], *key, event.remedy))
        self._has_failed_in_turn = True
        if event.host:
            failure.hosts.append(event.host)
            self._failed_hosts.add(self._host(event.host).host)

    def _see(self, event: NodeEvent) -> None:
        node, at = self._nodes.get(event.node), stamp(event.at)
        if node is None and event.kind == node_events.WORKS:
            return
        node = node or self._nodes.setdefault(event.node, self._host(event.node))
        self._advance(node, event, at)
        if event.cordoned and not node.is_out:
            node.cordons.append(Cordon(at))
        elif node.is_out and (event.cordoned is False or event.kind == node_events.DELETED):
            node.cordons[-1].until = at

    def _advance(self, node: NodeRecord, event: NodeEvent, at: str) -> None:
        turn = node.turns[-1] if node.turns and node.turns[-1].ended is None else None
        if event.kind == node_events.BEGAN:
            node.turns.append(Turn(event.cost, event.wave, at))
            node.before = node.before or event.versions
            self._record.changed, self._has_failed_in_turn = True, False
        elif event.kind == node_events.EVICTED:
            node.pods.append(MovedPod(event.pod, event.workload, at))
        elif event.kind == node_events.DRAINED and turn:
            turn.drained = at
        elif event.kind == node_events.ENDED and turn:
            self._end(node, turn, event)
        elif event.kind == node_events.WORKS:
            _note_versions(node, event.versions)
            if node.host in self._planned and self._planned[node.host].joins:
                self._fates[node.host] = kept.JOINED
        elif event.kind == node_events.DELETED:
            node.after, self._fates[node.host] = None, kept.REMOVED
            if turn:
                turn.ended, turn.result = at, kept.DONE

    def _end(self, node: NodeRecord, turn: Turn, event: NodeEvent) -> None:
        turn.ended, turn.result = stamp(event.at), _TURN_RESULTS.get(event.status, kept.DONE)
        # The control plane's lock is given up also after a failure.
        if turn.cost == CONTROL_PLANE and self._has_failed_in_turn:
            turn.result = kept.FAILED
        else:
            _note_versions(node, event.versions)

    def _result(self, node: NodeRecord, is_through: bool) -> str:
        host = self._planned.get(node.host) or PlannedHost(node.host, node.host)
        turns = [turn for turn in node.turns if turn.result != kept.NOT_REACHED]
        if turns and turns[-1].result != kept.DONE:
            return turns[-1].result
        if node.host in self._fates:
            return self._fates[node.host]
        if turns:
            return kept.PARTIAL if _has_more_to_do(host, node, turns) else kept.DONE
        # It may have downloaded what its turn needs.
        if not {CONTROL_PLANE, DRAIN, RESTART}.isdisjoint(host.costs):
            return kept.NOT_REACHED
        if is_through and host.joins:
            return kept.JOINED
        return kept.DONE if is_through else kept.CHANGED if node.changes else kept.NOT_REACHED


def _note_versions(node: NodeRecord, versions: NodeVersions | None) -> None:
    """A Node says nothing of its API server, and the other way round."""
    if versions:
        seen = {name: version for name, version in vars(versions).items() if version}
        node.after = replace(node.after or node.before or NodeVersions(), **seen)


def _has_more_to_do(host: PlannedHost, node: NodeRecord, turns: list[Turn]) -> bool:
    """Its API server has had its turn and its kubelet has not, or it has stopped at a release on the way."""
    if all(turn.cost == CONTROL_PLANE for turn in turns):
        return not {DRAIN, RESTART}.isdisjoint(host.costs)
    wanted, kubelet = Version.parse_or_none(host.target_version), node.after.kubelet if node.after else None
    return wanted is not None and wanted != Version.parse_or_none(kubelet)
