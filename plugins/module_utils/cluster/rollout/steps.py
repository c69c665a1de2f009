"""The cluster's side of kube_rollout: it reads for a plan, and carries out the rules' moves."""

from __future__ import annotations

import time
from contextlib import suppress
from typing import Any, Sequence

from ... import names
from ...errors import Refusal, refuse_if_any
from ..client import ApiError, ApiUnavailable, delete_options
from ..fleet_versions import fleet_from, server_version
from ..node_events import BACK, BELOW, EVICTED, NOT_BACK, NodeEvent
from ..nodes import delete_pod, raw_nodes, read_pods
from ..probe import namespaces, runner
from ..serving import requests
from . import marks, moved, presence, pulls
from .availability import Standing, held_by_others
from .finished import progress_of
from .ledger import Ledger
from .maintenance import plan_maintenance
from .marks import MarkedNode, NodePatch
from .moves import Absence, CertificateApproval, Eviction, NodeDeletion, PodRestart, Retaint, Write
from .plan import Host, Plan, make_plan
from .pods.workloads import read_workloads
from .removal import REMOVAL, deleted_but_claimed, plan_removal
from .report import maintenance_lines, plan_lines, removal_lines
from .rules import next_move
from .session import Session, advance
from .state import AT_A_STOP, BASELINE, END, PULL, SWEEP, WIND_UP, Rollout, Turn, UnknownRuns, Wait
from .turn_events import turn_events
from .upgrade_rules import removed_apis_in_use
from .view import View, with_workloads
from .window import with_work

_MOST_RACES = 10
# A run that stops does not wait long for an API server, only to clear up.
_PATIENCE_WHEN_STOPPING = 10


def plan_rollout(session: Session, hosts: Sequence[Host]) -> dict[str, Any]:
    """Leaves the work in the session's rollout, and gives what the playbook shows and decides by."""
    rollout, view = session.rollout, _read_view(session, hosts)
    if rollout.job == REMOVAL:
        plan = plan_removal(hosts, view)
        lines = removal_lines(plan, hosts, view)
        rollout.stale_claims = deleted_but_claimed(hosts, view.standing)
    elif rollout.maintenance:
        plan = plan_maintenance(rollout, hosts, view)
        lines = maintenance_lines(plan)
    else:
        plan = make_plan(rollout.job, hosts, view, rollout.place)
        lines, rollout.stale_claims = plan_lines(plan, hosts, view), plan.stale_claims
    session.warnings += plan.warnings + _removed_api_warnings(session, plan)
    rollout.pending, rollout.for_good = plan.targets, rollout.job == REMOVAL
    rollout.coming = plan.coming
    lines += moved.plan_lines(rollout, session.seen.ledger().notes, view.pods, int(view.now))
    moved.note_outset(rollout, session.seen.ledger().notes, view.pods, int(view.now))
    rollout.selection = [host.node_name for host in hosts if rollout.command]
    if rollout.window and rollout.place != AT_A_STOP:
        rollout.window = with_work(rollout.window, plan, view.standing)
    host_of = {target.node: target.host for target in plan.targets}
    api_servers = [host.name for host in plan.api_servers]
    lines += pulls.lines(session, view)
    return {
        "lines": lines,
        "pulls_ahead": rollout.pulls.are_foreseen,
        "problems": plan.problems,
        "api_servers": api_servers,
        "waves": [[host_of[node] for node in wave.nodes] for wave in plan.waves],
        "involved": sorted({*api_servers, *host_of.values()}),
        "disturbed": sorted({*api_servers, *(target.host for target in plan.targets if target.drains)}),
        **_route(plan, hosts),
    }


def _route(plan: Plan, hosts: Sequence[Host]) -> dict[str, Any]:
    """By inventory name. A host that stops on the way has `stages`: its versions from the first stop to the last."""
    by_node = {host.node_name: host for host in hosts}
    legs = [
        {
            "version": str(leg.version),
            "api_servers": [host.name for host in plan.api_servers if host.node_name in leg.api_servers],
            "stops": {by_node[node].name: str(version) for node, version in leg.stops.items()},
        }
        for leg in plan.legs
    ]
    stages = {
        host.name: [*stops, str(host.target_version)]
        for host in hosts
        for stops in [[str(leg.stops[host.node_name]) for leg in plan.legs if host.node_name in leg.stops]]
        if stops
    }
    moved = {node for leg in plan.legs for node in (*leg.api_servers, *leg.stops)}
    destinations = {host.name: str(host.target_version) for host in hosts if host.node_name in moved}
    return {"legs": legs, "stages": stages, "destinations": destinations}


def _read_view(session: Session, hosts: Sequence[Host]) -> View:
    client, seen, is_removal = session.client, session.seen, session.rollout.job == REMOVAL
    nodes, claims = seen.nodes(), seen.ledger().claims
    if any(marked.cordon for marked in nodes.values()):
        # The claims once more, so that a live run's cordon is never seen without its claim.
        claims = {**claims, **Ledger.read(client).claims}
    standing = Standing(nodes, claims, held_by_others(claims, session.caller, seen.now()), session.rollout.left_to)
    system_pods = read_pods(client, "kube-system")
    fleet = fleet_from([marked.node for marked in nodes.values()], system_pods, server_version(client))
    progress = progress_of(seen.ledger().progress, session.rollout.command, seen.now())
    view = View(standing, fleet, system_pods, progress=progress)
    known = [host.node_name for host in hosts if host.node_name in nodes]
    if session.rollout.maintenance == END or not (
        is_removal or any(host.needs_roll and host.drains for host in hosts) or any(map(standing.is_unfinished, known))
    ):
        return view
    # Before the pods, so that none which is older can be missing among them.
    now = seen.now()
    return with_workloads(view, client, read_workloads(client), now, for_good=is_removal)


def _removed_api_warnings(session: Session, plan: Plan) -> list[str]:
    target = next((host.target_version for host in plan.api_servers if host.needs_control_plane_upgrade), None)
    if target is None:
        return []
    try:
        return removed_apis_in_use(session.client.text("/metrics"), target)
    except ApiError as error:
        return [f"Whether removed APIs are in use is not known, as the metrics cannot be read: {error.message}"]


def roll_or_wind_up(session: Session, longest_outage: float) -> str | None:
    """Whatever stops the run, it leaves no taint and no pull, if the API server is there to be told."""
    try:
        return advance(session, roll, longest_outage)
    except ApiUnavailable:
        raise
    except Refusal:
        if session.rollout.moves_pods:
            session.rollout.phase, session.rollout.errand, session.rollout.wait = WIND_UP, "", Wait()
            session.seen.forget()
            with suppress(Refusal, UnknownRuns):
                for dummy in range(_MOST_RACES):
                    if advance(session, roll, _PATIENCE_WHEN_STOPPING) is None:
                        break
        raise


def roll(session: Session) -> str | None:
    """Moves until the hosts have an errand, a wave has ended, or nothing is left to do."""
    while session.rollout.is_under_way:
        had_a_wave = bool(session.rollout.turns)
        waiting = make_move(session)
        if waiting:
            return waiting
        # This process outlives a run that is interrupted. Only a run that is there to call again gets another wave.
        if had_a_wave and not session.rollout.turns and session.rollout.has_work:
            break
    return None


def make_move(session: Session) -> str | None:
    waiting = pulls.wait(session) if session.rollout.phase == PULL else None
    if waiting:
        return waiting
    move = next_move(session.rollout, session.caller, session.seen)
    if session.rollout.phase == WIND_UP:
        _end_pulls(session)
    if move.claims is not None:
        session.seen.ledger().write(session.client, move.claims, move.progress, move.notes)
        session.changed = True
    for write in move.writes:
        _carry_out(session, write, move.rollout)
        session.changed = True
        if isinstance(write, Eviction) and time.monotonic() >= session.deadline:
            # The next look finds the pods that are left.
            break
    session.events += turn_events(session.rollout, move.rollout, session.seen)
    session.events += [_for_the_record(absence, session.client.server_time()) for absence in move.absences]
    session.rollout = move.rollout
    session.lines += move.lines
    session.warnings += move.warnings
    refuse_if_any(move.refusal)
    if move.looks_ahead and session.rollout.moves_pods and session.rollout.coming:
        pulls.start(session)
    if not move.probed:
        return move.waiting
    waiting = runner.run(session, move.probed, session.rollout.probe_setup)
    return f"{waiting}, before anything changes" if waiting and session.rollout.phase == BASELINE else waiting


def _end_pulls(session: Session) -> None:
    notes, caller, now = session.seen.ledger().notes, session.caller, session.seen.now()
    # A step that outlives its run may have begun pulls since that run was struck off.
    if session.rollout.job == SWEEP or notes.runs.keys() - presence.other_live_runs(notes, caller, now):
        pulls.sweep(session.client, presence.tokens_of_others(notes, caller, now))


def _for_the_record(absence: Absence, server_time: float) -> NodeEvent:
    at, status = time.time() - (server_time - absence.since), BACK if absence.is_back else NOT_BACK
    seconds = absence.until - absence.since
    return NodeEvent(absence.node, BELOW, at, status=status, workload=absence.workload, seconds=seconds)


def _carry_out(session: Session, write: Write, rollout: Rollout) -> None:
    if isinstance(write, Retaint):
        _retaint(session, write)
    elif isinstance(write, NodePatch):
        _patch_node(session, write)
        if write.body["spec"].get("unschedulable"):
            # A pod may have arrived up to now.
            session.seen.forget("pods")
    elif isinstance(write, Eviction):
        try:
            _evict(session, write)
        except ApiError as error:
            rollout.wait.refusals[write.pod.uid] = error.message
        else:
            session.events.append(NodeEvent(write.pod.node, EVICTED, pod=str(write.pod), workload=write.pod.workload))
            if write.pod.ready and write.pod.controller not in rollout.below_since:
                rollout.below_since[write.pod.controller] = session.seen.now()
    elif isinstance(write, CertificateApproval):
        requests.approve(session.client, write.request)
    elif isinstance(write, PodRestart):
        delete_pod(session.client, write.pod)
    elif isinstance(write, NodeDeletion):
        _delete_node(session, write.turn)
    else:
        namespaces.delete(session.client, write.namespace)


def _patch_node(session: Session, patch: NodePatch) -> None:
    written = session.client.patch(f"/api/v1/nodes/{patch.node}", patch.body, fieldManager=names.FIELD_MANAGER)
    session.seen.nodes()[patch.node] = MarkedNode.from_api(written)


def _retaint(session: Session, write: Retaint) -> None:
    """On a large fleet some Node has always changed since the list, so a lost race reads only that one again."""
    nodes = session.seen.nodes()
    for tries_left in reversed(range(_MOST_RACES)):
        if nodes[write.node].node.waits_for != write.old:
            return
        try:
            _patch_node(session, marks.waiting_taint(nodes[write.node], write.new))
            return
        except ApiError as error:
            if error.reason not in ("Conflict", "NotFound") or not tries_left:
                by_hand = f"Take it off by hand: kubectl taint node {write.node} {names.WAITING_TAINT}-"
                outcome = by_hand if write.new is None else "Pods may go to this node, and move again."
                session.warnings.append(f"{write.node}: our taint could not be changed: {error.message}. {outcome}")
                return
        raw = raw_nodes(session.client, [write.node]).get(write.node)
        if raw is None:
            return
        nodes[write.node] = MarkedNode.from_api(raw)


def _evict(session: Session, eviction: Eviction) -> None:
    pod = eviction.pod
    path = f"/api/v1/namespaces/{pod.namespace}/pods/{pod.name}"
    options = delete_options(pod.uid, eviction.grace_period)
    if eviction.bypasses_budgets:
        session.client.delete(path, options)
        return
    metadata = {"name": pod.name, "namespace": pod.namespace}
    body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": metadata, "deleteOptions": options}
    session.client.create(f"{path}/eviction", body)


def _delete_node(session: Session, turn: Turn) -> None:
    try:
        session.client.delete(f"/api/v1/nodes/{turn.target.node}", delete_options(turn.node_uid))
    except ApiError as error:
        if error.reason != "Conflict":
            raise
        raise Refusal(
            f"{turn.target.host}: another Node has taken the name {turn.target.node} since the drain, and is left "
            "alone. If it is to go too, run the same command again."
        ) from None
