"""Cordons a wave and evicts its pods, all nodes side by side."""

from __future__ import annotations

from typing import Dict, Iterator, List, Mapping, Sequence

from ...errors import Refusal
from ...wording import listed
from . import maintenance, marks, moved, probe_gate, state, steering
from .moves import Eviction, Move, Sight
from .pods import attachments, protection
from .pods.budgets import Budgets, is_exempt
from .pods.losses import refused_losses
from .pods.workloads import Workload
from .settings import RolloutSettings
from .state import DRAINED, SPARED, Rollout, Wait

# As often as kubectl drain.
_ASK_AGAIN_SECONDS = 5
_ByNode = Dict[str, List[attachments.Attached]]


def begin_drain(move: Move, seen: Sight) -> None:
    has_lost_a_host = any(turn.target.host in move.caller.lost for turn in move.rollout.turns)
    if not has_lost_a_host:
        probe_gate.take_baseline(move, seen)
    if has_lost_a_host or move.rollout.stop:
        _abandon(move, [])
    elif not move.probed:
        steering.steer(move, seen)
        move.rollout.phase = state.CORDON


def cordon_wave(move: Move, seen: Sight) -> None:
    rollout, nodes = move.rollout, seen.nodes()
    for turn in rollout.turns:
        if turn.target.node not in nodes:
            raise Refusal(f"{turn.target.host}: its Node was deleted during this run. Run the same command again.")
    evicted = moved.note_departures(move, seen)
    for turn in rollout.turns:
        marked = nodes[turn.target.node]
        turn.node_uid, turn.kubelet_before, turn.cordoned_at = marked.node.uid, marked.node.kubelet, seen.now()
        if not turn.drains:
            continue
        if rollout.maintenance:
            move.writes.append(maintenance.entry(rollout, turn, marked, seen.now()))
            continue
        move.writes += marks.cordon(
            marked, rollout.job, evicted[marked.name], turn.baseline if turn.was_probed else None
        )
        if rollout.for_good and not marked.node.ready:
            # Its pods serve nobody, and go with the Node. A budget could only keep a dead node in the cluster.
            turn.pods = []
    rollout.phase = state.DRAIN


def drain(move: Move, seen: Sight) -> str | None:
    """Ends with every turn DRAINED, or with rollout.stop saying why not."""
    rollout = move.rollout
    turns = {turn.target.node: turn for turn in rollout.drained}
    pods = seen.workloads_on(turns)
    for node, turn in turns.items():
        # Only the pods that are there now: one that tolerates the cordon may be put back for ever.
        if turn.pods is None:
            turn.pods = [pod.uid for pod in pods if pod.node == node]
    ours = [pod for pod in pods if pod.uid in (turns[pod.node].pods or ())]
    ready = settings = {node: turn.target.settings for node, turn in turns.items()}
    if any(pod.deleting or pod.protection for pod in ours):
        nodes = seen.nodes()
        ready = {name: own for name, own in settings.items() if name in nodes and nodes[name].node.ready}
    # A kubelet that is down never confirms that a pod has gone, so its pods count as gone once evicted.
    left = [pod for pod in ours if not pod.deleting or pod.node in ready]
    if left:
        return _move_pods(move, seen, left, settings, protection.awaited_pods(left, ready, seen.now()))
    attached, stuck = _attached(rollout, seen)
    if attached and not _nobody_can_detach(move, seen, attached):
        return _await_volumes(move, attached)
    if stuck:
        move.warnings.append(f"Not waited for, being stuck since before this drain: {attachments.named(stuck)}.")
    for turn in rollout.turns:
        turn.status, turn.drained_at = DRAINED, seen.now()
    due = [turn for turn in rollout.turns if not turn.target.is_changed]
    if rollout.maintenance:
        rollout.phase = state.UNCORDON if rollout.maintenance == state.START else state.GATE
    else:
        move.ask(state.CHANGE, due, then=state.DELETE if rollout.for_good else state.GATE)
        move.looks_ahead = True
    return None


def _move_pods(
    move: Move, seen: Sight, left: Sequence[Workload], nodes: Mapping[str, RolloutSettings], awaited: Sequence[Workload]
) -> str | None:
    wait, refusals = move.rollout.wait, refused_losses(left, nodes)
    if refusals:
        _abandon(move, refusals)
        return None
    waiting = {pod.node for pod in awaited}
    leaving = [pod for pod in left if pod.deleting or pod.node not in waiting]
    staying = [pod for pod in leaving if not pod.deleting]
    budgets = seen.budgets() if staying else Budgets([])
    limit = _limit(move.rollout)
    if _time_counted(wait, left, seen.now()) >= limit:
        reasons = [f"The drain did not finish within {limit:.0f} s (drain_timeout)."]
        reasons += _explain(wait, seen, leaving, budgets) if leaving else []
        _abandon(move, reasons + (protection.outlasted(awaited, nodes) if awaited else []))
        return None
    for pod in _evictable(wait, staying, nodes, budgets, seen.now()):
        grace = nodes[pod.node].drain_grace_period
        move.writes.append(
            Eviction(pod, None if grace < 0 else grace, is_exempt(budgets.covering(pod), nodes[pod.node]))
        )
    named = [f"{pod} (protected by {pod.protection})" for pod in awaited]
    return f"pods to leave: {listed([*named, *(f'{pod} ({_obstacle(wait, pod, budgets)})' for pod in leaving)])}"


def _limit(rollout: Rollout) -> float:
    return max(turn.target.settings.drain_seconds(turn.target.pool) for turn in rollout.turns)


def _detaching(rollout: Rollout, seen: Sight) -> Iterator[str]:
    """The nodes whose volumes are worth a request. A kubelet that is down unmounts nothing."""
    for turn in rollout.drained if rollout.maintenance != state.END else ():
        marked, target = seen.nodes().get(turn.target.node), turn.target
        is_due = target.settings.kube_drain_wait_for_volumes and not target.is_changed
        if is_due and marked and marked.node.ready and (turn.pods or marked.volumes or marked.has_storage_driver):
            yield target.node


def _attached(rollout: Rollout, seen: Sight) -> tuple[_ByNode, _ByNode]:
    """The volumes to wait for, and those whose detaching has been stuck since long before the cordon."""
    cordoned_at = {turn.target.node: turn.cordoned_at for turn in rollout.turns}
    awaited: _ByNode = {}
    stuck: _ByNode = {}
    for node in _detaching(rollout, seen):
        for volume in seen.attached_volumes(node):
            (stuck if attachments.was_stuck_before(volume, cordoned_at[node]) else awaited).setdefault(node, []).append(
                volume
            )
    return awaited, stuck


def _nobody_can_detach(move: Move, seen: Sight, attached: Mapping[str, Sequence[attachments.Attached]]) -> bool:
    """With a single Linux worker, the driver's own controller may have to wait for the node to be back."""
    if not all(volume.is_unanswered for volumes in attached.values() for volume in volumes):
        return False
    for pod in seen.attachers_with_no_node():
        if not any(peer.node and not peer.deleting for peer in seen.workloads_of([pod.owner])):
            move.warnings.append(
                f"Unmounted, but not detached: {attachments.named(attached)}. The run goes on, since {pod.workload}, "
                "which detaches volumes, has no node to run on."
            )
            return True
    return False


def _await_volumes(move: Move, attached: Mapping[str, Sequence[attachments.Attached]]) -> str | None:
    wait, limit = move.rollout.wait, _limit(move.rollout)
    if not wait.is_for_volumes:
        wait.is_for_volumes, wait.spent = True, 0.0
    if wait.spent < limit:
        return f"volumes to detach: {attachments.named(attached)}"
    _abandon(move, attachments.outlasted(attached, limit))
    return None


def _time_counted(wait: Wait, left: Sequence[Workload], now: int) -> float:
    """The drain's clock stands still while a pod stops within its grace period."""
    if any(pod.grace_ends > now for pod in left):
        wait.spent = min(wait.spent, wait.counted)
    wait.counted = wait.spent
    return wait.spent


def _evictable(
    wait: Wait, pods: Sequence[Workload], nodes: Mapping[str, RolloutSettings], budgets: Budgets, now: int
) -> list[Workload]:
    allowed = {str(budget): budget.allowed for budget in budgets.all}
    free, held = [], []
    for pod in pods:
        covering = budgets.covering(pod)
        guards = [] if is_exempt(covering, nodes[pod.node]) else [str(b) for b in covering if b.guards(pod)]
        if all(allowed[budget] > 0 for budget in guards):
            free.append(pod)
            allowed.update({budget: allowed[budget] - 1 for budget in guards})
        elif pod.is_stateful:
            # The API server will refuse, but the request is what tells some operators to move the pod.
            held.append(pod)
    if not held or (wait.last_asked is not None and now < wait.last_asked + _ASK_AGAIN_SECONDS):
        return free
    wait.last_asked = now
    return free + held


def _obstacle(wait: Wait, pod: Workload, budgets: Budgets) -> str:
    if pod.deleting:
        return "still stopping"
    for budget in budgets.covering(pod):
        if budget.allowed < 1 and budget.guards(pod):
            return f"budget {budget} allows no disruption: {budget.figures}"
    return wait.refusals.get(pod.uid, "being evicted")


def _explain(wait: Wait, seen: Sight, left: Sequence[Workload], budgets: Budgets) -> list[str]:
    lines = [f"{pod.node}: pod {pod} is still there: {_obstacle(wait, pod, budgets)}." for pod in left]
    siblings = seen.workloads_of({pod.owner for pod in left if pod.owner and not pod.deleting})
    lines += [
        f"Pod {pod}, of the same controller, is not ready: {pod.trouble or 'it gives no reason'}"
        for pod in siblings
        if not (pod.ready or pod.deleting)
    ]
    guarded = [pod for pod in left if budgets.covering(pod)]
    if any(pod.is_stateful for pod in guarded):
        return [*lines, "See that the pod has a healthy replica elsewhere to take over, or raise drain_timeout."]
    bypass = ", or name the budget in kube_drain_exempt_budgets" if guarded else ""
    return [*lines, f"Mend the workload, or raise drain_timeout{bypass}."]


def _abandon(move: Move, reasons: Sequence[str]) -> None:
    rollout = move.rollout
    rollout.stop, rollout.phase = [*rollout.stop, *reasons], state.UNCORDON
    for turn in rollout.turns:
        if not turn.touched:
            turn.status = SPARED
