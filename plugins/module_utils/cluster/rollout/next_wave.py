"""Takes the next wave, planned afresh from the live cluster."""

from __future__ import annotations

import uuid
from typing import Sequence

from ...errors import Refusal, refuse_if_any
from ...release.versions import Version
from ...wording import listed
from ..fleet_versions import fleet_from, server_version
from ..health import NetworkPods
from ..nodes import read_pods
from . import protection
from .availability import Standing
from .budgets import Budgets
from .canaries import with_canaries
from .ledger import ACTING, API_SERVERS, CLAIMED, Ledger
from .marks import read_marked_nodes
from .session import Session
from .state import Target, Turn
from .waves import CONTROL_PLANE, POOLS, Wave
from .workloads import Workload, read_workloads_on


def claim_wave(session: Session) -> str | None:
    """Leaves the wave in rollout.turns, which is empty when the caller's pools have nothing left to do."""
    rollout = session.rollout
    # In this order: if another run claims a node after the ledger was read, this run's write fails.
    ledger = Ledger.read(session.client)
    standing = Standing(read_marked_nodes(session.client), dict(ledger.claims), session.held_by_others(ledger))
    pools = session.caller.pools
    unjoined = {target.node for target in rollout.pending if target.rejoins and target.pool not in pools}
    rollout.pending = [t for t in rollout.pending if t.node in unjoined or _has_work(session, standing, t)]
    due = [t for t in rollout.pending if t.pool in pools or (t.node not in unjoined and standing.is_unfinished(t.node))]
    if not due:
        rollout.waves_left = 0
        return None

    rivals = _rivals(standing, due)
    if rivals:
        return _wait_for_others(session, standing, rivals)
    pods = read_workloads_on(session.client, [target.node for target in due])
    # A node that an earlier run began with is out of service already. Its drain waits instead.
    fresh = standing.ready_of({t.node: t.settings for t in due if not standing.is_unfinished(t.node)})
    awaited = protection.awaited_pods(pods, fresh, session.now())
    waiting = {pod.node for pod in awaited}
    if len(waiting) == len(due) < len(rollout.pending):
        # The playbook goes on to the other pools, and then asks for these nodes again.
        rollout.waves_left = 0
        return None
    if awaited and (rollout.for_good or len(waiting) == len(due)):
        return _wait_for_pods(session, awaited, due)
    due = [target for target in due if target.node not in waiting]
    if rollout.for_good:
        return _take(session, ledger, standing, [Wave(due[0].pool, tuple(target.node for target in due))])
    refuse_if_any(standing.failures_outside(rollout.pending))

    down = [name for name in standing.nodes if standing.why_down(name)]
    rooms = standing.rooms(rollout.pending, down)
    pool = _next_pool(standing, due)
    if rooms[pool].free < 1 and not any(standing.why_down(t.node) for t in due if t.pool == pool):
        busy = [name for name in standing.held if name in standing.nodes and standing.nodes[name].pool == pool]
        if busy:
            return _wait_for_others(session, standing, busy)
        return _wait_briefly(session, [standing.no_room(pool, rooms[pool], down)])
    obstacles = _relapses(session, standing) + _api_servers_behind(session, due)
    if obstacles:
        return _wait_briefly(session, obstacles)

    waves = standing.waves(due, rooms, pods, Budgets.read(session.client), rollout.proven_pools)
    return _take(session, ledger, standing, with_canaries(waves, due, rollout.done))


def lock_api_servers(session: Session) -> str | None:
    """While kubeadm restarts an API server, no other run may have a node out, or upgrade another API server."""
    ledger = Ledger.read(session.client)
    held = session.held_by_others(ledger)
    if held:
        return _wait_for_others(session, Standing({}, ledger.claims, held), list(held))
    ledger.claims[API_SERVERS] = session.claim()
    ledger.write(session.client)
    session.changed = True
    return None


def unlock_api_servers(session: Session) -> None:
    session.give_up([])


def _has_work(session: Session, standing: Standing, target: Target) -> bool:
    if target.node not in standing.nodes:
        session.warnings.append(f"{target.host}: its Node has been deleted, so it is left out.")
        return False
    if target.node in standing.held or standing.is_unfinished(target.node):
        return True
    shown = Version.parse_or_none(standing.nodes[target.node].node.kubelet)
    done_by_another_run = target.was_behind and shown == target.version
    return target.needed and not done_by_another_run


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
    return min(pools, key=POOLS.index)


def _wait_for_others(session: Session, standing: Standing, names: Sequence[str]) -> str:
    # No time limit: a live run's steps have their own, and a dead run's claims expire.
    session.rollout.wait.spent = 0.0
    claim = standing.held[names[0]]
    return (
        f"{claim.holder}, whose {claim.job} holds {listed(sorted(names))} "
        f"(its claim lasts {claim.expires - session.now()} s more unless it is renewed)"
    )


def _wait_briefly(session: Session, obstacles: Sequence[str]) -> str:
    if session.rollout.wait.spent >= session.rollout.settings.kube_gate_timeout:
        raise Refusal([*obstacles, "No further node was taken out. Run the same command again to go on."])
    return f"the cluster to recover. {obstacles[0]}"


def _wait_for_pods(session: Session, pods: Sequence[Workload], due: Sequence[Target]) -> str:
    limit = max(target.settings.drain_seconds(target.pool) for target in due)
    if session.rollout.wait.spent >= limit:
        untouched = listed(target.host for target in session.rollout.pending)
        heading = f"The run waited {limit:.0f} s (drain_timeout), and stops without having touched {untouched}."
        raise Refusal([heading, *protection.outlasted(pods, {target.node: target.settings for target in due})])
    return f"protected pods to end: {listed(f'{pod} on {pod.node}' for pod in pods)}"


def _relapses(session: Session, standing: Standing) -> list[str]:
    """A node can pass the gate and fail once it has work. The next wave would go the same way."""
    passed = [t for t in session.rollout.done if t.node in standing.nodes and t.node not in standing.held]
    if not passed:
        return []
    network = NetworkPods.read(session.client)
    return [
        f"{target.host} passed the health gate, but now {problem}."
        for target in passed
        for problem in network.problems(standing.nodes[target.node].node)
    ]


def _api_servers_behind(session: Session, due: Sequence[Target]) -> list[str]:
    newest = max((target.version for target in due if target.version and target.was_behind), default=None)
    if newest is None:
        return []
    pods = read_pods(session.client, "kube-system", labelSelector="component=kube-apiserver")
    return [
        f"{name}: its API server is at {version.tag}, and no kubelet may go to {newest.tag} before it."
        for name, version in fleet_from([], pods, server_version(session.client)).apiservers.items()
        if version < newest
    ]


def _take(session: Session, ledger: Ledger, standing: Standing, waves: Sequence[Wave]) -> str | None:
    rollout, wave = session.rollout, waves[0]
    ledger.claims = {
        name: claim
        for name, claim in ledger.claims.items()
        if name in standing.held or (name in standing.nodes and claim.stage != CLAIMED)
    }
    turns, taken = [], set(wave.nodes)
    for target in rollout.pending:
        if target.node in taken:
            earlier, failure = ledger.claims.get(target.node), standing.nodes[target.node].failure
            stage = ACTING if failure else earlier.stage if earlier else CLAIMED
            # Under the same id, the host keeps the last version that worked as the one to go back to.
            rollout_id = earlier.rollout_id if earlier else (failure or {}).get("rollout_id") or uuid.uuid4().hex
            ledger.claims[target.node] = session.claim(rollout_id, stage)
            turns.append(Turn(target, rollout_id, touched=stage == ACTING))
    ledger.write(session.client)
    session.changed = True
    rollout.pending = [target for target in rollout.pending if target.node not in taken]
    rollout.turns, rollout.is_canary, rollout.waves_left = turns, wave.canary, len(waves)
    rollout.wave_number += 1
    return None
