"""The workloads that a wave moves, and the wait until they are ready again."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import islice
from typing import Collection, Iterable, Iterator, Mapping, NamedTuple, Sequence

from ...errors import Refusal
from ...stamps import seconds_of, stamp_of
from ...wording import counted, listed
from . import presence
from .consent import covers, line_to_paste
from .ledger import Moved, Notes, Outset
from .moves import Absence, Move, Sight
from .pods.workloads import Workload
from .presence import MOST_WORKLOADS, other_live_runs, recent_outset, recently_moved
from .state import SWEEP, UPGRADE, Rollout

# For a workload that has no right to hold the run, or of which nobody can tell whether a pod is still to come.
GRACE_SECONDS = 60
# A container with no probe is ready whenever it runs, also between two crashes.
_STEADY_SECONDS = 60
# Each that is late costs a request at every look.
_MOST_NAMED = 3
_IGNORE = "kube_ignore_unready_workloads"


class Late(NamedTuple):
    controller: str
    moved: Moved
    figures: str
    # What its pods or its controller say.
    causes: Sequence[str]
    # Where its pods are that are not ready.
    nodes: Sequence[str]
    stops_the_run: bool
    is_awaited: bool

    def __str__(self) -> str:
        return f"{workload_name(self.controller)} ({'; '.join([self.figures, *self.causes[:1]])})"


def workload_name(controller: str) -> str:
    namespace, dummy, name = controller.split("/")
    return f"{namespace}/{name}"


def plan_lines(rollout: Rollout, notes: Notes, pods: Sequence[Workload], now: int) -> list[str]:
    if rollout.is_remedy or _leaves_nodes_out(rollout) or not (notes.moved and rollout.coming):
        return []
    ready = Counter(pod.controller for pod in pods if pod.ready and not pod.deleting)
    names = [
        workload_name(controller)
        for controller, moved in sorted(recently_moved(notes, now).items())
        if ready[controller] < moved.ready and not (moved.was_short or _is_ignored(rollout, controller))
    ]
    if not names:
        return []
    way_on = line_to_paste(_IGNORE, [rollout.settings.kube_ignore_unready_workloads], names)
    return [
        f"{listed(names)}: moved by an earlier run, and has fewer ready pods since. Unless it is meant to, no further "
        f"node is drained until it is back. If this run is the cure, add {way_on}"
    ]


def note_outset(rollout: Rollout, notes: Notes, pods: Sequence[Workload], now: int) -> None:
    """When the rollout is planned."""
    drained = {target.node for target in rollout.pending if target.drains}
    if any(pod.node in drained and pod.owner for pod in pods):
        rollout.moves_pods, rollout.outset = True, _outset(rollout, notes, pods, now)


def _outset(rollout: Rollout, notes: Notes, pods: Iterable[Workload], now: int) -> Outset:
    """An unfinished run's is taken over, since what it has broken would now look as if it had always been so."""
    earlier = None if rollout.is_remedy else recent_outset(notes, now)
    short = {pod.controller for pod in pods if pod.is_replaced_when_evicted and not (pod.ready or pod.deleting)}
    return earlier or Outset(now, sorted(short))


def note_departures(move: Move, seen: Sight) -> dict[str, dict[str, int]]:
    """Before the cordon. Gives each node's part, for the record of its cordon."""
    rollout, wave = move.rollout, [turn.target.node for turn in move.rollout.drained]
    leaving = [pod for pod in seen.workloads_on(wave) if pod.is_replaced_when_evicted and not pod.deleting]
    origins: dict[str, set[str]] = defaultdict(set)
    for pod in leaving:
        origins[pod.controller].add(pod.node)
    peers = _by_controller(seen, origins)
    outset = rollout.outset or _outset(rollout, seen.ledger().notes, seen.workloads_of(peers), seen.now())
    short, began = set(outset.short), stamp_of(outset.at)
    moved: dict[str, Moved] = {}
    parts: dict[str, dict[str, int]] = defaultdict(dict)
    for controller, pods in peers.items():
        was_short, nodes = controller in short and not all(pod.ready for pod in pods), sorted(origins[controller])
        # A pod from before the run was ready then, so whatever has befallen it since is the run's concern.
        ready = sum(pod.ready or (pod.created < began and not was_short) for pod in pods)
        if ready:
            version = pods[0].custom_version
            moved[controller] = Moved(ready, nodes, seen.now(), move.caller.run, version, was_short, outset.at)
        for node in nodes if ready and not was_short else ():
            parts[node][controller] = ready
    for controller, earlier in _resumed(move, seen, wave, moved):
        known = moved.get(controller, earlier)
        moved[controller] = replace(
            known,
            ready=max(known.ready, earlier.ready),
            run=move.caller.run,
            was_short=known.was_short and earlier.was_short,
            outset=min(known.outset, earlier.outset),
        )
    rollout.moved = moved
    if moved and not _leaves_nodes_out(rollout):
        notes = move.noted(seen)
        kept = {controller: replace(new, nodes=new.nodes[:_MOST_NAMED]) for controller, new in moved.items()}
        kept.update((name, old) for name, old in recently_moved(notes, seen.now()).items() if name not in moved)
        move.notes, rollout.moves_pods = replace(notes, moved=dict(islice(kept.items(), MOST_WORKLOADS))), True
    return parts


def _resumed(move: Move, seen: Sight, wave: Sequence[str], moving: Collection[str]) -> list[tuple[str, Moved]]:
    """What an interrupted run has moved from these nodes, and what earlier waves were owed of the same workloads."""
    if move.rollout.is_remedy:
        return []
    found = [
        (controller, moved)
        for controller, moved in _unclaimed(move, seen).items()
        if controller in moving or not set(moved.nodes).isdisjoint(wave)
    ]
    noted = {controller for controller, dummy in found}
    return found + [
        (controller, Moved(ready, [node], seen.now()))
        for node in wave
        for controller, ready in (seen.nodes()[node].cordon or {}).get("evicted", {}).items()
        if controller not in noted
    ]


def _unclaimed(move: Move, seen: Sight) -> dict[str, Moved]:
    """All that this run and unfinished ones have moved, but for what another live run is waiting for."""
    notes, now, run = seen.ledger().notes, seen.now(), move.caller.run
    others = other_live_runs(notes, move.caller, now)
    return {
        controller: moved
        for controller, moved in recently_moved(notes, now).items()
        if moved.run == run or not (moved.run in others or move.rollout.is_remedy)
    }


def await_wave(move: Move, seen: Sight, *, is_stopping: bool) -> tuple[str | None, list[str]]:
    """Gives what is still waited for, or else the reasons to stop.

    A workload can be ready and fail later, so all are judged again before each wave, and after the last.
    """
    rollout = move.rollout
    is_last = bool(rollout.drained) and not (rollout.pending or _leaves_nodes_out(rollout))
    judged = {**(_unclaimed(move, seen) if is_last else {}), **rollout.moved}
    if not judged:
        return None, []
    limit = max(turn.target.settings.drain_seconds(turn.target.pool) for turn in rollout.turns)
    waiting = None if is_stopping else _waiting(move, seen, judged, limit)
    if waiting:
        return waiting, []
    late = list(_late(move, seen, judged))
    move.absences += _absences(rollout, seen, {found.controller for found in late})
    missed = [found for found in late if found.stops_the_run]
    _forget(move, seen, {found.controller for found in late if not found.stops_the_run})
    rollout.moved, rollout.below_since = {}, {}
    if is_stopping:
        return None, []
    _warn(move, late)
    return None, list(_reasons(rollout, seen, missed, limit))


def await_earlier_waves(move: Move, seen: Sight, limit: float) -> str | None:
    """Before a fresh wave is drained: for this run's workloads, and those of one that was killed or has stopped."""
    rollout, moved = move.rollout, _unclaimed(move, seen)
    waiting = _waiting(move, seen, moved, limit) if moved else None
    if waiting or not moved:
        return waiting
    late = list(_late(move, seen, moved))
    reasons = list(_reasons(rollout, seen, [found for found in late if found.stops_the_run], limit))
    if reasons:
        raise Refusal([*reasons, f"The run stopped, and did not touch {listed(t.host for t in rollout.pending)}."])
    _warn(move, late)
    _forget(move, seen, {found.controller for found in late})
    return None


def wind_up(move: Move, seen: Sight) -> None:
    """A run that ends by itself hands on only what is not back."""
    moved = {} if move.rollout.job == SWEEP else _unclaimed(move, seen)
    if moved:
        _forget(move, seen, moved.keys() - {found.controller for found in _late(move, seen, moved)})
    presence.wind_up(move, seen)


def _waiting(move: Move, seen: Sight, moved: Mapping[str, Moved], limit: float) -> str | None:
    if move.rollout.wait.spent >= limit:
        return None
    awaited = list(islice((found for found in _late(move, seen, moved) if found.is_awaited), _MOST_NAMED))
    return f"the moved workloads to be ready again: {listed(map(str, awaited))}" if awaited else None


def _late(move: Move, seen: Sight, workloads: Mapping[str, Moved]) -> Iterator[Late]:
    rollout, peers = move.rollout, _by_controller(seen, workloads)
    for controller, moved in sorted(workloads.items()):
        pods = peers[controller]
        unready = [pod for pod in pods if not pod.ready or _is_unsteady(pod, moved, seen.now())]
        ready = len(pods) - len(unready)
        if ready >= moved.ready:
            continue
        replicas = seen.replicas(controller, moved.version)
        owed = moved.ready if replicas.wanted is None else min(moved.ready, replicas.wanted)
        if ready >= owed or (replicas.is_deleted and not pods):
            continue
        causes = [f"pod {pod}{pod.node and ' on ' + pod.node}: {_trouble(pod)}" for pod in unready]
        causes = causes or [replicas.trouble or "its controller has made no new pod"]
        is_excused = _is_ignored(rollout, controller) or _is_stranded(seen, moved, unready)
        is_certain = bool(unready) or replicas.wanted is not None
        # No pod shows that a controller could not create one.
        was_short = moved.was_short or "" < replicas.troubled_since < stamp_of(moved.outset)
        stops_the_run = is_certain and not (is_excused or was_short or _leaves_nodes_out(rollout))
        left_at = max([moved.at, *(turn.drained_at for turn in rollout.turns)])
        is_awaited = stops_the_run or (not is_excused and seen.now() < left_at + GRACE_SECONDS)
        nodes = sorted({pod.node for pod in unready if pod.node})
        yield Late(controller, moved, f"{ready} of {owed} ready", causes, nodes, stops_the_run, is_awaited)


def _is_unsteady(pod: Workload, moved: Moved, now: int) -> bool:
    return (
        pod.restarts > 0 and pod.created >= stamp_of(moved.outset) and pod.ready_since > stamp_of(now - _STEADY_SECONDS)
    )


def _trouble(pod: Workload) -> str:
    return f"has just restarted, {counted(pod.restarts, 'time')} in all" if pod.ready else pod.trouble or "not ready"


def _is_ignored(rollout: Rollout, controller: str) -> bool:
    namespace, dummy, name = controller.split("/")
    return covers(rollout.settings.kube_ignore_unready_workloads, namespace, name)


def _is_stranded(seen: Sight, moved: Moved, unready: Sequence[Workload]) -> bool:
    """The scheduler finds no node for its pods, and the one that they came from is not coming back in this run."""
    if not unready or any(pod.node or not pod.trouble for pod in unready):
        return False
    nodes = seen.nodes()
    return any(name not in nodes or nodes[name].node.cordoned for name in moved.nodes)


def _leaves_nodes_out(rollout: Rollout) -> bool:
    """What is left of the fleet may have no room for the pods, and no release is on trial."""
    return rollout.for_good or bool(rollout.maintenance)


def _by_controller(seen: Sight, controllers: Collection[str]) -> dict[str, list[Workload]]:
    found: dict[str, list[Workload]] = defaultdict(list)
    for pod in seen.workloads_of(controllers):
        if not pod.deleting:
            # The record of a cordon may name a ReplicaSet.
            for name in dict.fromkeys((pod.controller, pod.owner)):
                if name in controllers:
                    found[name].append(pod)
    return found


def _forget(move: Move, seen: Sight, controllers: Collection[str]) -> None:
    notes = move.noted(seen)
    others = other_live_runs(notes, move.caller, seen.now())
    kept = {name: moved for name, moved in notes.moved.items() if name not in controllers or moved.run in others}
    if len(kept) < len(notes.moved):
        move.notes = replace(notes, moved=kept)


def _absences(rollout: Rollout, seen: Sight, late: Collection[str]) -> Iterator[Absence]:
    peers, now = _by_controller(seen, rollout.moved), seen.now()
    for controller, since in rollout.below_since.items():
        if controller in rollout.moved:
            latest = max((pod.ready_since for pod in peers[controller]), default="")
            # That is by a node's clock, and no pod shows when a workload was scaled down.
            is_plausible = controller not in late and stamp_of(since) <= latest <= stamp_of(now)
            until, node = seconds_of(latest) if is_plausible else now, rollout.moved[controller].nodes[0]
            yield Absence(node, workload_name(controller), since, until, controller not in late)


def _warn(move: Move, late: Iterable[Late]) -> None:
    passed_over = [str(found) for found in late if not found.stops_the_run]
    if passed_over:
        move.warnings.append(f"Moved and not ready again, which does not hold the run: {listed(passed_over)}.")


def _reasons(rollout: Rollout, seen: Sight, missed: Sequence[Late], limit: float) -> Iterator[str]:
    if not missed:
        return
    for found in missed:
        yield (
            f"{workload_name(found.controller)} was moved from {listed(found.moved.nodes)}, and has not come back "
            f"within {limit:.0f} s (drain_timeout): {found.figures}; {listed(found.causes, _MOST_NAMED)}."
        )
    hosts = {target.node: target.host for target in (*rollout.done, *(turn.target for turn in rollout.turns))}
    workers = {name for name, marked in seen.nodes().items() if not marked.node.is_control_plane}
    changed = workers.difference(target.node for target in rollout.pending)
    suspects = sorted({hosts.get(node, node) for found in missed for node in found.nodes if node in changed})
    if suspects and rollout.job == UPGRADE and not rollout.is_remedy:
        yield f"If the change is at fault, take it back: roll-back.yml -e node={','.join(suspects)}"
    given, names = [rollout.settings.kube_ignore_unready_workloads], (workload_name(f.controller) for f in missed)
    way_on = line_to_paste(_IGNORE, given, names)
    yield f"Mend the workload and run the same command again, or go on without it: {way_on}"
