"""Nodes that are taken out of service and left out, until they pass the gate at the end of their maintenance.

The mark on the Node says how far that has come. So a claim only keeps other runs away, and never shows a turn as begun.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import replace
from typing import Collection, Iterator, Sequence

from ...stamps import stamp_of
from ...wording import counted
from ..probe import state as probe
from . import marks, moved, state
from .availability import Standing
from .blockers import downtimes, forecast
from .ledger import ACTING, RESTARTING, Claim
from .marks import Maintenance, MarkedNode, NodePatch
from .moves import Move, Sight
from .plan import Host, Plan, judge_control_plane
from .pods.losses import refused_losses
from .state import DRAINED, END, MAINTENANCE, PASSED, START, Rollout, Target, Turn
from .view import View
from .wave_end import give_up
from .waves import CONTROL_PLANE, POOLS, Wave

# With fewer control-plane hosts, etcd has no quorum while one is off.
_SMALLEST_WITH_A_SPARE = 3


def plan_maintenance(rollout: Rollout, hosts: Sequence[Host], view: View) -> Plan:
    plan, standing, is_start = Plan(), view.standing, rollout.maintenance == START
    for host in hosts:
        marked, claim = standing.nodes.get(host.node_name), standing.claims.get(host.node_name)
        if marked is None:
            plan.problems.append(f"{host.name}: its Node has been deleted. cluster.yml joins it again.")
        elif _is_due(rollout, marked) or (claim and claim.job == MAINTENANCE):
            plan.targets.append(Target(host.name, marked.name, marked.pool, settings=host.settings, drains=is_start))
            plan.notes.append(f"{host.name}: {_intent(rollout, marked)}")
        else:
            cordon = ", and its cordon is not for this playbook to lift" * marked.node.cordoned
            plan.notes.append(f"{host.name}: {marked.maintenance or 'not in maintenance' + cordon}. Nothing to do.")
    pools = {pool: tuple(target.node for target in plan.targets if target.pool == pool) for pool in POOLS}
    plan.waves = [Wave(pool, nodes) for pool, nodes in pools.items() if nodes]
    plan.problems += obstacles(rollout, standing, plan.targets, standing.lasting_outages([]))
    if is_start and plan.targets:
        _foresee_start(plan, hosts, view)
    return plan


def _is_due(rollout: Rollout, marked: MarkedNode) -> bool:
    found = marked.maintenance
    if rollout.maintenance == END:
        return found is not None
    return found is None or not found.is_drained or rollout.reason not in ("", found.reason)


def _intent(rollout: Rollout, marked: MarkedNode) -> str:
    if rollout.maintenance == END:
        return f"return the Node {marked.name} to service, if it passes the health gate"
    return f"drain the Node {marked.name}, and leave it out of service"


def _foresee_start(plan: Plan, hosts: Sequence[Host], view: View) -> None:
    standing, drained = view.standing, {target.node: target.settings for target in plan.targets}
    plan.forecast = forecast(drained, view, standing.alone_in_service())
    plan.forecast.blockers += refused_losses(view.pods, drained)
    plan.forecast.losses += downtimes(drained, view)
    plan.problems += plan.forecast.blockers
    if not all(standing.why_down(name) for name in drained):
        judge_control_plane(plan, [host for host in hosts if host.node_name in drained], view, excused=drained)
    plan.warnings += [
        f"{target.host}: {obstacle} before the host is restarted, if you can. Its maintenance cannot end until then."
        for target in plan.targets
        for obstacle in filter(None, [standing.why_not_ours(target.node)])
    ]
    is_fragile = sum(marked.pool == CONTROL_PLANE for marked in standing.nodes.values()) < _SMALLEST_WITH_A_SPARE
    plan.warnings += [
        f"{target.host}: the control plane has no host to spare. While this one is off, the cluster's API is down."
        for target in plan.targets
        if target.pool == CONTROL_PLANE and is_fragile
    ]


def obstacles(rollout: Rollout, standing: Standing, targets: Sequence[Target], down: Collection[str]) -> Iterator[str]:
    """A node that is `down` already needs no slot."""
    if rollout.maintenance == END:
        for target in targets:
            obstacle = standing.why_not_ours(target.node)
            if obstacle:
                yield f"{target.host}: {obstacle}, naming the host in --limit or node, and then end its maintenance."
        return
    fresh = [target for target in targets if target.node not in down]
    yield from standing.failures_outside(targets) if fresh else ()
    rooms = standing.rooms(fresh, down)
    for pool, wanted in Counter(target.pool for target in fresh).items():
        if wanted > rooms[pool].free:
            yield standing.no_room(pool, rooms[pool], down, wanted)


def begin_wave(move: Move, standing: Standing, due: Sequence[Target], claims: dict[str, Claim], now: int) -> None:
    """All of one pool. Another job's half-done turn keeps its claim, so that that job still finishes it."""
    rollout, taken = move.rollout, {target.node for target in due}
    rollout.turns, rollout.pending = [], [target for target in rollout.pending if target.node not in taken]
    is_start = rollout.maintenance == START
    for target in due:
        earlier, marked = claims.get(target.node), standing.nodes[target.node]
        turn = Turn(replace(target, drains=is_start, in_maintenance=marked.maintenance is not None), "")
        claims[target.node] = move.claim(now)
        if earlier and earlier.stage in (ACTING, RESTARTING):
            claims[target.node] = replace(move.claim(now, earlier.rollout_id, earlier.stage), job=earlier.job)
            turn.touched = True
        if not is_start:
            # Nothing is known of the node from before. Its log may never have been within reach.
            turn.baseline = {probe.LOG: probe.FAILED}
            turn.failed_probe = bool(marked.failure and marked.failure.get("probe"))
        rollout.turns.append(turn)
    move.claims, rollout.wave_number = claims, rollout.wave_number + 1
    hooked = [turn for turn in rollout.drained if turn.target.settings.kube_before_drain_tasks]
    move.ask(state.BEFORE_DRAIN, hooked, then=state.BASELINE if is_start else state.CORDON)


def entry(rollout: Rollout, turn: Turn, marked: MarkedNode, now: int) -> NodePatch:
    found = marked.maintenance or Maintenance(since=stamp_of(now))
    record = replace(found, reason=rollout.reason or found.reason, is_drained=False)
    return marks.maintenance_start(marked, record, keeps_turn=turn.touched or marked.failure is not None)


def settle(move: Move, seen: Sight) -> None:
    """In place of the uncordon."""
    rollout, nodes, back = move.rollout, seen.nodes(), []
    for turn in rollout.turns:
        host, marked = turn.target.host, nodes.get(turn.target.node)
        if marked is None:
            rollout.stop = [*rollout.stop, f"{host}: its Node was deleted during this run."]
        elif turn.status == PASSED:
            move.writes += marks.maintenance_end(marked)
            move.lines.append(f"  {host}  passed the health gate; {_after_the_end(marked)}")
            rollout.outcomes[host] = PASSED
            back.append(turn)
        elif rollout.maintenance == END:
            rollout.stop = [*rollout.stop, *_rejection(turn, is_lost=host in move.caller.lost)]
            rollout.outcomes[host] = state.FAILED
        elif turn.status == DRAINED and marked.maintenance and marked.node.cordoned:
            count = len(turn.pods or ())
            move.writes.append(marks.maintenance_start(marked, replace(marked.maintenance, is_drained=True)))
            move.lines.append(f"  {host}  drained {counted(count, 'pod')}; {marked.maintenance}")
            rollout.outcomes[host] = PASSED
        elif turn.target.in_maintenance or turn.status == DRAINED:
            rollout.stop = [*rollout.stop, f"{host}: it is in maintenance, but not drained. Run this again, or end it."]
        else:
            move.writes += marks.maintenance_undone(marked)
            lost = "One of your own tasks failed on it; see above. " * (host in move.caller.lost)
            rollout.stop = [*rollout.stop, f"{host}: {lost}It is not in maintenance, and is as it was found."]
            rollout.outcomes[host] = state.SPARED
            back.append(turn)
    hooked = [turn for turn in back if turn.target.settings.kube_after_uncordon_tasks]
    move.ask(state.AFTER_UNCORDON, hooked, then=state.RELEASE)


def _after_the_end(marked: MarkedNode) -> str:
    if marked.cordoned_by_operator:
        return f"out of maintenance, but an operator's cordon stays (kubectl uncordon {marked.name})"
    return "back in service"


def _rejection(turn: Turn, *, is_lost: bool) -> Iterator[str]:
    host = turn.target.host
    yield from (f"{host}: {trouble}" for trouble in turn.troubles)
    if is_lost:
        yield f"{host}: it has failed earlier in this run; see above."
    advice = f"cluster.yml --limit {host} starts its services and joins it again where that is needed"
    if turn.failed_probe:
        advice = "-e kube_probe_gate=false goes without the probe"
    stays = "it stays in maintenance. " * turn.target.in_maintenance
    yield f"{host}: {stays}Mend it, and run the same command again. {advice}."


def release(move: Move, seen: Sight) -> str | None:
    rollout = move.rollout
    waiting, dummy = moved.await_wave(move, seen, is_stopping=bool(rollout.stop))
    if waiting:
        return waiting
    # By its claim, the next run knows that the user's tasks are still due.
    unhooked = [turn for turn in rollout.with_status(PASSED) if turn.target.host in move.caller.lost]
    kept = [*unhooked, *(turn for turn in rollout.turns if turn.touched and turn.status != PASSED)]
    give_up(move, seen, {turn.target.node for turn in rollout.turns if turn not in kept})
    reasons = rollout.stop + [
        f"{turn.target.host}: its maintenance has ended, but your kube_after_uncordon_tasks failed; see above. "
        "The same command runs them again."
        for turn in unhooked
    ]
    rollout.done = [*rollout.done, *(turn.target for turn in rollout.turns)]
    rollout.turns, rollout.phase = [], state.IDLE if reasons else state.CLAIM
    move.refusal = [*reasons, *(f"{target.host}: not touched." for target in rollout.pending if reasons)]
    return None
