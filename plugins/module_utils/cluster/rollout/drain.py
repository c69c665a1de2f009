"""Cordons a wave and evicts its pods, all nodes side by side."""

from __future__ import annotations

import time
from collections import Counter, defaultdict
from typing import Mapping, Sequence

from ...errors import Refusal
from ...wording import listed
from ..client import ApiError, delete_options
from . import marks, probe_gate, protection
from .budgets import Budgets, is_exempt
from .ledger import ACTING, DRAINING
from .losses import refused_losses
from .session import Session
from .settings import RolloutSettings
from .state import DRAINED, SPARED
from .workloads import Workload, read_workloads, read_workloads_of, read_workloads_on

# As often as kubectl drain.
_ASK_AGAIN_SECONDS = 5


def drain(session: Session) -> str | None:
    """Ends with every turn DRAINED, or with rollout.stop saying why not."""
    rollout = session.rollout
    waiting = None if session.caller.lost else probe_gate.take_baseline(session)
    if waiting:
        return waiting
    if session.caller.lost or rollout.stop:
        return _abandon(session, [])
    if any(turn.pods is None for turn in rollout.turns):
        _cordon(session)
    session.renew()

    turns = {turn.target.node: turn for turn in rollout.turns}
    pods = read_workloads_on(session.client, turns)
    for node, turn in turns.items():
        # Only the pods that are there now: one that tolerates the cordon may be put back for ever.
        if turn.pods is None:
            turn.pods = [pod.uid for pod in pods if pod.node == node]
    ours = [pod for pod in pods if pod.uid in (turns[pod.node].pods or ())]
    settings = {node: turn.target.settings for node, turn in turns.items()}
    ready = _ready_nodes(session, settings) if any(pod.deleting or pod.protection for pod in ours) else settings
    # A kubelet that is down never confirms that a pod has gone, so its pods count as gone once evicted.
    left = [pod for pod in ours if not pod.deleting or pod.node in ready]
    if left:
        return _move(session, left, settings, protection.awaited_pods(left, ready, session.now()))
    session.renew(ACTING)
    for turn in rollout.turns:
        turn.status = DRAINED
    return None


def _move(
    session: Session, left: Sequence[Workload], settings: Mapping[str, RolloutSettings], awaited: Sequence[Workload]
) -> str | None:
    refusals = refused_losses(left, settings)
    if refusals:
        return _abandon(session, refusals)
    waiting = {pod.node for pod in awaited}
    leaving = [pod for pod in left if pod.deleting or pod.node not in waiting]
    budgets = Budgets.read(session.client)
    limit = max(turn.target.settings.drain_seconds(turn.target.pool) for turn in session.rollout.turns)
    if _time_counted(session, left) >= limit:
        reasons = [f"The drain did not finish within {limit:.0f} s (drain_timeout)."]
        reasons += _explain(session, leaving, budgets) if leaving else []
        return _abandon(session, reasons + (protection.outlasted(awaited, settings) if awaited else []))
    _evict(session, [pod for pod in leaving if not pod.deleting], settings, budgets)
    named = [f"{pod} (protected by {pod.protection})" for pod in awaited]
    return f"pods to leave: {listed([*named, *(f'{pod} ({_obstacle(session, pod, budgets)})' for pod in leaving)])}"


def _time_counted(session: Session, left: Sequence[Workload]) -> float:
    """The drain's clock stands still while a pod stops within its grace period."""
    wait = session.rollout.wait
    if any(pod.grace_ends > session.now() for pod in left):
        wait.spent = min(wait.spent, wait.counted)
    wait.counted = wait.spent
    return wait.spent


def _cordon(session: Session) -> None:
    rollout = session.rollout
    session.renew(DRAINING)
    pods = read_workloads(session.client)
    serving = [pod for pod in pods if pod.ready and not pod.deleting and pod.is_replaced_when_evicted]
    ready = Counter(pod.owner for pod in serving)
    evicted: dict[str, dict[str, int]] = defaultdict(dict)
    for pod in serving:
        evicted[pod.node][pod.owner] = ready[pod.owner]
    nodes = marks.read_marked_nodes(session.client)
    for turn in rollout.turns:
        marked = nodes.get(turn.target.node)
        if marked is None:
            raise Refusal(f"{turn.target.host}: its Node was deleted during this run. Run the same command again.")
        turn.node_uid = marked.node.uid
        baseline = turn.baseline if turn.was_probed else None
        marks.cordon(session.client, marked, rollout.job, evicted[marked.name], baseline)
        if rollout.for_good and not marked.node.ready:
            # Its pods serve nobody, and go with the Node. A budget could only keep a dead node in the cluster.
            turn.pods = []
        # An interrupted run's evictions are waited for too.
        rollout.evicted.update({**evicted[marked.name], **(marked.cordon or {}).get("evicted", {})})
    session.changed = True


def _ready_nodes(session: Session, settings: Mapping[str, RolloutSettings]) -> dict[str, RolloutSettings]:
    nodes = marks.read_marked_nodes(session.client)
    return {name: own for name, own in settings.items() if name in nodes and nodes[name].node.ready}


def _evict(session: Session, pods: Sequence[Workload], nodes: Mapping[str, RolloutSettings], budgets: Budgets) -> None:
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
    wait = session.rollout.wait
    is_time_to_ask = wait.last_asked is None or session.now() >= wait.last_asked + _ASK_AGAIN_SECONDS
    if held and is_time_to_ask:
        wait.last_asked = session.now()
    for pod in free + held if is_time_to_ask else free:
        settings = nodes[pod.node]
        try:
            _remove(session, pod, settings.drain_grace_period, is_exempt(budgets.covering(pod), settings))
        except ApiError as error:
            wait.refusals[pod.uid] = error.message
        if time.monotonic() >= session.deadline:
            return


def _remove(session: Session, pod: Workload, grace_period: int, bypass_budgets: bool) -> None:
    path = f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"
    options = delete_options(pod.uid, grace_period if grace_period >= 0 else None)
    if bypass_budgets:
        session.client.delete(path, options)
        return
    metadata = {"name": pod.name, "namespace": pod.namespace}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options}
    session.client.create(f"{path}/eviction", eviction)


def _obstacle(session: Session, pod: Workload, budgets: Budgets) -> str:
    if pod.deleting:
        return "still stopping"
    for budget in budgets.covering(pod):
        if budget.allowed < 1 and budget.guards(pod):
            return f"budget {budget} allows no disruption: {budget.figures}"
    return session.rollout.wait.refusals.get(pod.uid, "being evicted")


def _explain(session: Session, left: Sequence[Workload], budgets: Budgets) -> list[str]:
    lines = [f"{pod.node}: pod {pod} is still there: {_obstacle(session, pod, budgets)}." for pod in left]
    siblings = read_workloads_of(session.client, {pod.owner for pod in left if pod.owner and not pod.deleting})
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


def _abandon(session: Session, reasons: Sequence[str]) -> str | None:
    session.rollout.stop += reasons
    for turn in session.rollout.turns:
        if not turn.touched:
            turn.status = SPARED
    return None
