"""Takes the next wave, planned afresh from the live cluster."""

from __future__ import annotations

import uuid
from dataclasses import replace
from typing import Sequence

from ...errors import Refusal, refuse_if_any
from ...release.versions import Version
from ...wording import listed
from ..fleet_versions import fleet_from
from ..health import NetworkPods
from . import finished, maintenance, moved, probe_gate, state, window
from .availability import Standing, held_by_others
from .canaries import with_canaries
from .ledger import ACTING, API_SERVERS, CLAIMED, DRAINING, RESTARTING, Claim
from .moves import Move, Sight
from .outlook import drained_in
from .plan import NEEDED_ON_THE_WAY
from .pods import protection
from .pods.budgets import Budgets
from .pods.workloads import Workload
from .state import AT_A_STOP, UPGRADE, Rollout, Target, Turn
from .wave_end import give_up
from .waves import CONTROL_PLANE, POOLS, Wave, pool_order


def claim_wave(move: Move, seen: Sight) -> str | None:
    """Leaves the wave in rollout.turns, or the run idle when nothing is left to do."""
    rollout = move.rollout
    if not rollout.has_work:
        rollout.phase = state.WIND_UP
        return None
    nodes, claims = seen.nodes(), seen.ledger().claims
    standing = Standing(nodes, claims, held_by_others(claims, move.caller, seen.now()), rollout.left_to)
    if API_SERVERS in rollout.stale_claims and API_SERVERS in standing.held:
        return _wait_for_others(rollout, standing, [API_SERVERS], seen.now())
    stale, rollout.stale_claims = set(rollout.stale_claims).intersection(claims).difference(standing.held), []
    if stale:
        move.claims = {name: claim for name, claim in claims.items() if name not in stale}
        return None
    progress = finished.progress_of(seen.ledger().progress, rollout.command, seen.now())
    known = [finished.brought_up_to_date(t, progress, standing) if t.node in nodes else t for t in rollout.pending]
    due = rollout.pending = [target for target in known if _has_work(move, standing, target)]
    if not due:
        return None
    owed = window.owed(move, standing, due)
    if rollout.window and not owed:
        pool = _next_pool(standing, due)
        if window.shuts_out(move, seen.now(), window.kind_of([target for target in due if target.pool == pool])):
            rollout.phase = state.WIND_UP
            return None
    # Those go first in any case, and must not wait for the others' obstacles.
    due = owed or due

    rivals = _rivals(standing, due)
    if rivals:
        return _wait_for_others(rollout, standing, rivals, seen.now())
    pods = seen.workloads_on([target.node for target in due if target.drains])
    # A node that an earlier run began with is out of service already. Its drain waits instead.
    fresh = standing.ready_of({t.node: t.settings for t in due if not standing.is_unfinished(t.node)})
    awaited = protection.awaited_pods(pods, fresh, seen.now())
    waiting = {pod.node for pod in awaited}
    if awaited and (rollout.for_good or rollout.maintenance or len(waiting) == len(due)):
        return _wait_for_pods(rollout, awaited, due)
    due = [target for target in due if target.node not in waiting]
    if rollout.for_good:
        nodes_due = tuple(target.node for target in due)
        if not _pulls_first(rollout, standing, [nodes_due], pods):
            _take(move, standing, Wave(due[0].pool, nodes_due), seen.now())
        return None
    if rollout.maintenance:
        return _claim_for_maintenance(move, standing, due, pods, seen.now())
    return _claim_slots(move, seen, standing, due, pods)


def _pulls_first(
    rollout: Rollout, standing: Standing, waves: Sequence[Sequence[str]], pods: Sequence[Workload]
) -> bool:
    """Notes the drains to come, which begin with the first wave's only if that has to wait for its images."""
    # A node that is out of service already must not stay so any longer for this.
    fresh = {node for node in waves[0] if not standing.is_unfinished(node)}.difference(rollout.pulled)
    is_due = any(pod.node in fresh and pod.owner and not pod.deleting for pod in pods)
    rollout.coming = drained_in(waves if is_due else waves[1:], rollout.pending)
    if is_due:
        rollout.phase, rollout.moves_pods = state.PULL, True
    return is_due


def look_ahead(move: Move, seen: Sight) -> None:
    move.looks_ahead, move.rollout.phase = True, state.IDLE


def go_on_after_pulls(move: Move, seen: Sight) -> None:
    """The wave is chosen afresh, since the cluster has had time to change."""
    move.rollout.pulled, move.rollout.phase = [*move.rollout.pulled, *move.rollout.coming[0]], state.CLAIM


def _claim_for_maintenance(
    move: Move, standing: Standing, due: Sequence[Target], pods: Sequence[Workload], now: int
) -> str | None:
    obstacles = list(maintenance.obstacles(move.rollout, standing, due, standing.down))
    pools = {target.pool for target in due}
    busy = [name for name in standing.held if name in standing.nodes and standing.nodes[name].pool in pools]
    if obstacles:
        return _wait_for_others(move.rollout, standing, busy, now) if busy else _wait_briefly(move.rollout, obstacles)
    waves = [[target for target in due if target.pool == pool] for pool in POOLS if pool in pools]
    if not _pulls_first(move.rollout, standing, [[target.node for target in wave] for wave in waves], pods):
        maintenance.begin_wave(move, standing, waves[0], _claims_to_keep(standing), now)
    return None


def _claim_slots(
    move: Move, seen: Sight, standing: Standing, due: Sequence[Target], pods: Sequence[Workload]
) -> str | None:
    rollout = move.rollout
    refuse_if_any(standing.failures_outside(rollout.pending))
    down = standing.down
    rooms = standing.rooms(rollout.pending, down)
    pool = _next_pool(standing, due)
    if rooms[pool].free < 1 and not any(standing.why_down(t.node) for t in due if t.pool == pool):
        busy = [name for name in standing.held if name in standing.nodes and standing.nodes[name].pool == pool]
        if busy:
            return _wait_for_others(rollout, standing, busy, seen.now())
        return _wait_briefly(rollout, [standing.no_room(pool, rooms[pool], down)])
    obstacles = _relapses(rollout, seen, standing) + _api_servers_behind(seen, due)
    if obstacles:
        return _wait_briefly(rollout, obstacles)

    proven = {target.pool for target in rollout.done}
    waves = standing.waves(due, rooms, pods, seen.budgets() if pods else Budgets([]), proven)
    wave, *following = with_canaries(waves, due, rollout.done)
    members = [target for target in due if target.node in wave.nodes]
    is_resumed = bool(window.owed(move, standing, members))
    if not is_resumed and window.shuts_out(move, seen.now(), window.kind_of(members), len(members)):
        return None
    if _pulls_first(rollout, standing, [planned.nodes for planned in (wave, *following)], pods):
        return None
    # A node that is out of service already goes on, since a pod may be waiting for that very node.
    fresh = [target for target in members if target.drains and not standing.is_unfinished(target.node)]
    limit = max((target.settings.drain_seconds(target.pool) for target in fresh), default=0)
    waiting = moved.await_earlier_waves(move, seen, limit) if fresh else None
    if waiting:
        return waiting
    window.note_start(rollout, seen.now(), window.RESUMED if is_resumed else window.kind_of(members), len(members))
    _take(move, standing, wave, seen.now())
    foreseen = {node for later in following for node in later.nodes}
    beyond = {target.planned_wave for target in rollout.pending if target.node not in foreseen}
    rollout.waves_left = 1 + len(following)
    hosts = listed(turn.target.host for turn in rollout.turns)
    total = rollout.wave_number + len(following) + len(beyond)
    move.lines.append(f"Wave {rollout.wave_number} of {total} ({wave.pool}): {hosts}")
    return None


def lock_api_servers(move: Move, seen: Sight) -> str | None:
    """While kubeadm restarts an API server, no other run may have a node out, or upgrade another API server."""
    claims = seen.ledger().claims
    standing = Standing(seen.nodes(), claims, held_by_others(claims, move.caller, seen.now()))
    if window.shuts_out_api_server(move, standing, seen.now()):
        move.rollout.phase = state.IDLE
        return None
    if standing.held:
        return _wait_for_others(move.rollout, standing, list(standing.held), seen.now())
    refuse_if_any(standing.spareless_control_plane([move.caller.node]))
    window.note_start(move.rollout, seen.now(), window.API_SERVER)
    move.claims, move.rollout.phase = {**_with_lapses_final(standing), API_SERVERS: move.claim(seen.now())}, state.IDLE
    move.looks_ahead = True
    return None


def _with_lapses_final(standing: Standing) -> dict[str, Claim]:
    """A run that was only cut off must not renew a claim that this one has passed over, and go on beside it."""
    return {
        name: claim if name in standing.held else replace(claim, expires=0) for name, claim in standing.claims.items()
    }


def _claims_to_keep(standing: Standing) -> dict[str, Claim]:
    return {
        name: claim
        for name, claim in _with_lapses_final(standing).items()
        if name in standing.held or (name in standing.nodes and claim.stage != CLAIMED)
    }


def _has_work(move: Move, standing: Standing, target: Target) -> bool:
    if target.node not in standing.nodes:
        move.warnings.append(f"{target.host}: its Node has been deleted, so it is left out.")
        return False
    if move.rollout.maintenance or move.rollout.for_good:
        return True
    if standing.nodes[target.node].maintenance and not target.in_maintenance:
        if move.rollout.place == AT_A_STOP:
            raise Refusal(f"{target.host}: {NEEDED_ON_THE_WAY}")
        move.warnings.append(f"{target.host}: it has been put in maintenance, so it is left out.")
        return False
    if target.node in standing.held:
        return True
    obstacle = standing.why_not_ours(target.node)
    if obstacle and target.needed:
        raise Refusal(f"{target.host}: {obstacle} first. No further node was taken out.")
    if obstacle:
        return False
    shown = Version.parse_or_none(standing.nodes[target.node].node.kubelet)
    if move.rollout.job == UPGRADE and shown and target.version and shown.minors_ahead_of(target.version) > 0:
        move.warnings.append(f"{target.host}: another run has taken it to {shown.tag}, so it is left out.")
        return False
    done_by_another_run = target.was_behind and shown == target.version
    return standing.is_unfinished(target.node) or (target.needed and not done_by_another_run)


def _rivals(standing: Standing, due: Sequence[Target]) -> list[str]:
    """Other runs' claims that must end first: on this run's own nodes, and any if the control plane is involved."""
    mine = {target.node for target in due}
    if any(target.pool == CONTROL_PLANE for target in due):
        return list(standing.held)
    return [
        name
        for name in standing.held
        if name in mine
        or name == API_SERVERS
        or (name in standing.nodes and standing.nodes[name].pool == CONTROL_PLANE)
    ]


def _next_pool(standing: Standing, due: Sequence[Target]) -> str:
    pools = {target.pool for target in due if standing.is_unfinished(target.node)} or {target.pool for target in due}
    return min(pools, key=pool_order({target.pool for target in due if target.goes_last}).index)


def _wait_for_others(rollout: Rollout, standing: Standing, names: Sequence[str], now: int) -> str:
    # No time limit: a live run's steps have their own, and a dead run's claims expire.
    rollout.wait.spent = 0.0
    claim = standing.held[names[0]]
    return (
        f"{claim.holder}, whose {claim.job} holds {listed(sorted(names))} "
        f"(its claim lasts {claim.expires - now} s more unless it is renewed)"
    )


def _wait_briefly(rollout: Rollout, obstacles: Sequence[str]) -> str:
    if rollout.wait.spent >= rollout.settings.kube_gate_timeout:
        raise Refusal([*obstacles, "No further node was taken out. Run the same command again to go on."])
    return f"the cluster to recover. {obstacles[0]}"


def _wait_for_pods(rollout: Rollout, pods: Sequence[Workload], due: Sequence[Target]) -> str:
    limit = max(target.settings.drain_seconds(target.pool) for target in due)
    if rollout.wait.spent >= limit:
        untouched = listed(target.host for target in rollout.pending)
        heading = f"The run waited {limit:.0f} s (drain_timeout), and stops without having touched {untouched}."
        raise Refusal([heading, *protection.outlasted(pods, {target.node: target.settings for target in due})])
    return f"protected pods to end: {listed(f'{pod} on {pod.node}' for pod in pods)}"


def _relapses(rollout: Rollout, seen: Sight, standing: Standing) -> list[str]:
    """A node can pass the gate and fail once it has work. The next wave would go the same way."""
    passed = [t for t in rollout.done if t.node in standing.nodes and t.node not in standing.held]
    passed = [target for target in passed if not standing.nodes[target.node].maintenance]
    if not passed:
        return []
    network = NetworkPods(seen.daemonsets(), seen.daemon_pods({target.node for target in passed}))
    return [
        f"{target.host} passed the health gate, but now {problem}."
        for target in passed
        for problem in network.problems(standing.nodes[target.node].node)
    ]


def _api_servers_behind(seen: Sight, due: Sequence[Target]) -> list[str]:
    newest = max((target.version for target in due if target.version and target.was_behind), default=None)
    if newest is None:
        return []
    return [
        f"{name}: its API server is at {version.tag}, and no kubelet may go to {newest.tag} before it."
        for name, version in fleet_from([], seen.static_pods(), seen.server_version()).apiservers.items()
        if version < newest
    ]


def _take(move: Move, standing: Standing, wave: Wave, now: int) -> None:
    rollout, taken = move.rollout, set(wave.nodes)
    claims, rollout.turns = _claims_to_keep(standing), []
    for target in rollout.pending:
        if target.node in taken:
            earlier, failure = claims.get(target.node), standing.nodes[target.node].failure
            # Under the same id, the host keeps the last version that worked as the one to go back to.
            rollout_id = earlier.rollout_id if earlier else (failure or {}).get("rollout_id")
            fresh_id = uuid.uuid5(uuid.NAMESPACE_OID, f"{move.caller.run} {now} {target.node}").hex
            touched = bool(failure or (earlier and earlier.stage in (ACTING, RESTARTING)))
            current = replace(target, in_maintenance=standing.nodes[target.node].maintenance is not None)
            rollout.turns.append(Turn(current, rollout_id or fresh_id, touched))
    if wave.canary:
        rollout.probed_pools = [pool for pool in rollout.probed_pools if pool != wave.pool]
    held_back = [turn for turn in rollout.drained if rollout.job == UPGRADE and turn.target.settings.holds_nodes_back]
    # Where the cordon follows at once, one write says both that the nodes are claimed and that they are being drained.
    has_a_prelude = bool(held_back or _hooked(rollout)) or any(probe_gate.is_probed(rollout, t) for t in rollout.turns)
    for turn in rollout.turns:
        name = turn.target.node
        if turn.drains:
            stage = ACTING if turn.touched else CLAIMED if has_a_prelude and name not in claims else DRAINING
        else:
            stage = RESTARTING if turn.touched else CLAIMED
        claims[name] = move.claim(now, turn.rollout_id, stage)
    move.claims = claims
    rollout.pending = [target for target in rollout.pending if target.node not in taken]
    rollout.is_canary, rollout.wave_number = wave.canary, rollout.wave_number + 1
    if held_back:
        move.ask(state.CONFIRM, held_back, then=state.HOOKS)
    else:
        _run_hooks(move)


def go_on_after_confirm(move: Move, seen: Sight) -> None:
    """The answer, or the pause, may have used up the window."""
    rollout = move.rollout
    wave = rollout.window.current if rollout.window else None
    if wave and wave.kind != window.RESUMED and window.shuts_out(move, seen.now(), wave.kind, wave.size):
        give_up(move, seen, {turn.target.node for turn in rollout.turns if not turn.touched})
        rollout.pending = [*(turn.target for turn in rollout.turns), *rollout.pending]
        rollout.turns, rollout.phase = [], state.CLAIM
        return
    if wave:
        window.note_start(rollout, seen.now(), wave.kind, wave.size)
    _run_hooks(move)


def _run_hooks(move: Move) -> None:
    move.ask(state.BEFORE_DRAIN, _hooked(move.rollout), then=state.BASELINE)


def _hooked(rollout: Rollout) -> list[Turn]:
    return [turn for turn in rollout.drained if turn.target.settings.kube_before_drain_tasks and not rollout.for_good]
