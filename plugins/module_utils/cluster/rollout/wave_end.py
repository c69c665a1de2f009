"""Ends a wave: its nodes go back in service or are marked, and their slots are given up."""

from __future__ import annotations

from collections import Counter
from typing import Iterable, Mapping

from ...errors import refuse_if_any
from ...wording import listed
from . import marks
from .session import Session
from .state import DRAINED, FAILED, PASSED, REJECTED, ROLLED_BACK, SPARED, WAITING, Rollout, Turn
from .workloads import Workload, read_workloads_of

_VERDICTS = {
    ROLLED_BACK: "It was rolled back, passed {gates}, and is as it was before this run.",
    FAILED: "It could not be brought back. It stays cordoned and marked, and no run takes out another node until "
    "this one passes {gates}. Mend it and run the same command again, or remove it (remove-node.yml).",
}


def uncordon(session: Session) -> None:
    session.renew()
    nodes = marks.read_marked_nodes(session.client)
    for turn in session.rollout.with_status(PASSED, ROLLED_BACK, SPARED, FAILED):
        marked = nodes.get(turn.target.node)
        if marked and turn.status == FAILED:
            reason = " ".join(turn.troubles)
            marks.mark_failed(session.client, marked, session.rollout.job, turn.rollout_id, reason, turn.failed_probe)
        elif marked:
            marks.restore(session.client, marked)
        session.changed = True


def release(session: Session) -> str | None:
    """Holds the wave's slots until its evicted pods are replaced, so that other runs wait for them too."""
    rollout = session.rollout
    reasons = reasons_to_stop(rollout, session.caller.lost)
    if not reasons and rollout.evicted:
        late = awaited_replacements(rollout.evicted, read_workloads_of(session.client, rollout.evicted))
        named = listed(f"{pod} ({pod.trouble or 'not ready'})" for pod in late)
        limit = max(turn.target.settings.drain_seconds(turn.target.pool) for turn in rollout.turns)
        if late and rollout.wait.spent < limit:
            session.renew()
            return f"the evicted pods' replacements: {named}"
        if late:
            (reasons if rollout.pending else session.warnings).append(
                f"Replacements for evicted pods were not ready within {limit:.0f} s (drain_timeout): {named}."
            )
    session.give_up(turn.target.node for turn in rollout.turns if not _is_unfinished(turn))
    if reasons and rollout.pending:
        reasons.append(f"The run stopped, and did not touch {listed(target.host for target in rollout.pending)}.")
    refuse_if_any(reasons)
    rollout.done += [turn.target for turn in rollout.turns]
    rollout.proven_pools = sorted({target.pool for target in rollout.done})
    rollout.turns, rollout.evicted = [], {}
    return None


def awaited_replacements(ready_before: Mapping[str, int], pods: Iterable[Workload]) -> list[Workload]:
    """A controller that was scaled down meanwhile has no pod on its way, and so holds nothing up."""
    living = [pod for pod in pods if not pod.deleting]
    ready = Counter(pod.owner for pod in living if pod.ready)
    return [pod for pod in living if not pod.ready and ready[pod.owner] < ready_before.get(pod.owner, 0)]


def reasons_to_stop(rollout: Rollout, lost: Iterable[str]) -> list[str]:
    reasons, dropped = list(rollout.stop), set(lost)
    for turn in rollout.turns:
        host = turn.target.host
        if turn.troubles:
            cause = turn.troubles[0].replace(f"{host}: ", "", 1)
            reasons += [f"{host}: its {rollout.job} failed. {cause}", *turn.troubles[1:]]
        if host in dropped:
            reasons.append(f"{host}: it could not be reached, or one of your own tasks failed on it; see above.")
        if turn.status in _VERDICTS:
            gates = "the health gate and the probe" if turn.failed_probe else "the health gate"
            reasons.append(f"{host}: {_VERDICTS[turn.status].format(gates=gates)}")
        elif _is_unfinished(turn):
            reasons.append(f"{host}: it stays out of service. The same command, run again, finishes it first.")
        elif turn.status == SPARED:
            reasons.append(f"{host}: the host was not changed, and no cordon of this run is left on it.")
    return reasons


def _is_unfinished(turn: Turn) -> bool:
    return turn.status in (DRAINED, REJECTED) or (turn.status == WAITING and turn.touched)
