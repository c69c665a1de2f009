"""The step that reads the cluster for a plan."""

from __future__ import annotations

import math
from typing import Any, Sequence

from ..client import ApiError
from ..fleet_versions import fleet_from, server_version
from ..nodes import read_pods
from .availability import Standing
from .ledger import Ledger
from .marks import read_marked_nodes
from .plan import Host, Plan, make_plan
from .removal import REMOVAL, deleted_but_claimed, plan_removal
from .report import plan_lines, removal_lines
from .session import Session
from .upgrade_rules import removed_apis_in_use
from .view import View, with_workloads
from .workloads import read_workloads


def plan_rollout(session: Session, hosts: Sequence[Host]) -> dict[str, Any]:
    """Leaves the work in the session's rollout, and gives what the playbook shows and decides by."""
    rollout, view = session.rollout, read_view(session, hosts)
    if rollout.job == REMOVAL:
        plan = plan_removal(hosts, view)
        lines = removal_lines(plan, hosts, view)
        rollout.deleted = deleted_but_claimed(hosts, view.standing)
    else:
        plan = make_plan(rollout.job, hosts, view)
        lines = plan_lines(plan, hosts, view)
    session.warnings += plan.warnings + removed_api_warnings(session, plan)
    rollout.pending, rollout.for_good = plan.targets, rollout.job == REMOVAL
    host_of = {target.node: target.host for target in plan.targets}
    api_servers = [host.name for host in plan.api_servers]
    return {
        "lines": lines,
        "problems": plan.problems,
        "api_servers": api_servers,
        "waves": [[host_of[node] for node in wave.nodes] for wave in plan.waves],
        "involved": sorted({*api_servers, *host_of.values()}),
    }


def read_standing(session: Session) -> Standing:
    """Reads the claims before and after the nodes, so that a live run's cordon is never seen without its claim."""
    before = Ledger.read(session.client)
    nodes = read_marked_nodes(session.client)
    claims = {**before.claims, **Ledger.read(session.client).claims}
    return Standing(nodes, claims, session.held_by_others(Ledger(claims)))


def read_view(session: Session, hosts: Sequence[Host]) -> View:
    client, standing = session.client, read_standing(session)
    system_pods = read_pods(client, "kube-system")
    fleet = fleet_from([marked.node for marked in standing.nodes.values()], system_pods, server_version(client))
    view = View(standing, fleet, system_pods)
    known = [host for host in hosts if host.node_name in standing.nodes]
    has_work = any(host.needs_roll for host in hosts) or any(standing.is_unfinished(host.node_name) for host in known)
    if not has_work and session.rollout.job != REMOVAL:
        return view
    pods = read_workloads(client)
    now = session.now() if any(0 < pod.protected_until < math.inf for pod in pods) else 0
    return with_workloads(view, client, pods, now, for_good=session.rollout.job == REMOVAL)


def removed_api_warnings(session: Session, plan: Plan) -> list[str]:
    target = next((host.target_version for host in plan.api_servers), None)
    if target is None:
        return []
    try:
        return removed_apis_in_use(session.client.text("/metrics"), target)
    except ApiError as error:
        return [f"Whether removed APIs are in use is not known, as the metrics cannot be read: {error.message}"]
