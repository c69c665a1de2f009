"""Decides a whole rollout before anything changes: its waves, or every reason to refuse it."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from typing import Collection, Iterator, List, Optional, Sequence

from ...release.legs import Leg, Member, plan_legs
from ...release.skew import NodeVersions
from ...release.versions import Version
from ...wording import listed
from ..nodes import Node
from . import finished, steering
from .availability import Standing
from .blockers import Forecast, downtimes, forecast
from .canaries import with_canaries
from .ledger import API_SERVERS
from .marks import MarkedNode
from .outlook import drained_in
from .pods.losses import refused_losses
from .settings import RolloutSettings
from .state import AFTER_THE_STOPS, AT_A_STOP, AT_THE_START, UPGRADE, Target
from .upgrade_rules import control_plane_troubles
from .view import View
from .waves import CONTROL_PLANE, Room, Wave

NEEDED_ON_THE_WAY = (
    "it has been put in maintenance, and the API servers can go no further without it. "
    "End that, or name it in --limit, and run the same command again."
)


@dataclass(frozen=True)
class Host:
    """A selected host, as its role's `inspect` found it."""

    name: str
    node_name: str
    joined: bool = True
    version: Optional[Version] = None
    target_version: Optional[Version] = None
    needs_roll: bool = False
    needs_control_plane_upgrade: bool = False
    upgrade_interrupted: bool = False
    changes: List[str] = field(default_factory=list)
    route: List[str] = field(default_factory=list)
    settings: RolloutSettings = field(default_factory=RolloutSettings)
    novelties: List[str] = field(default_factory=list)
    # If it is of the control plane, it gets its change only when the workers have had theirs.
    follows_workers: bool = False
    address: str = ""
    # False for a host that a removal takes for dead.
    contacted: bool = True
    os: str = "linux"
    # Its Node is down or gone, and the run joins it again before the waves.
    rejoins: bool = False
    # False when its change only restarts services, and leaves pods running.
    drains: bool = True
    # What its static pods get. With no new version among it, needs_control_plane_upgrade is false.
    control_plane_changes: List[str] = field(default_factory=list)
    waypoints: List[Version] = field(default_factory=list)
    begun_version: Optional[Version] = None
    # For the record of finished hosts.
    work: str = ""
    boot_id: str = ""
    # Whether a turn that an earlier run has left is reason enough to give it one.
    finishes: bool = True
    # Whether --limit or `node` gives its very name. Only then has it a turn while it is in maintenance.
    is_named: bool = False

    @property
    def changes_control_plane(self) -> bool:
        return self.needs_control_plane_upgrade or bool(self.control_plane_changes)


@dataclass
class Plan:
    # The hosts on which the control plane's components change.
    api_servers: list[Host] = field(default_factory=list)
    # What comes before their last step, by node name.
    legs: list[Leg] = field(default_factory=list)
    stale_claims: list[str] = field(default_factory=list)
    targets: list[Target] = field(default_factory=list)
    waves: list[Wave] = field(default_factory=list)
    rooms: dict[str, Room] = field(default_factory=dict)
    forecast: Forecast = field(default_factory=Forecast)
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    @property
    def coming(self) -> list[list[str]]:
        """As in Rollout. A removal has no waves, since its nodes go together."""
        return drained_in([w.nodes for w in self.waves] or [[target.node for target in self.targets]], self.targets)


def after_rejoins(view: View, hosts: Sequence[Host]) -> View:
    """The cluster as the waves will find it. A Node that is joined again keeps its cordon and its marks."""
    nodes, versions = dict(view.standing.nodes), dict(view.fleet.nodes)
    for host in hosts:
        marked = nodes.get(host.node_name) or MarkedNode(Node(host.node_name, host.os))
        # The API servers are upgraded before any host joins, so their hosts have to be well as they are.
        if host.rejoins and marked.pool != CONTROL_PLANE:
            version = host.version if host.needs_roll else None
            nodes[host.node_name] = replace(marked, node=replace(marked.node, ready=True, kubelet=str(version or "")))
            versions.pop(host.node_name, None)
            versions.update({host.node_name: NodeVersions(version)} if version else {})
    return replace(view, standing=replace(view.standing, nodes=nodes), fleet=replace(view.fleet, nodes=versions))


def make_plan(job: str, hosts: Sequence[Host], view: View, place: str = AT_THE_START) -> Plan:
    """The versions of a stop were judged with the whole route."""
    view = after_rejoins(view, hosts)
    plan, standing = Plan(), view.standing
    members = [host for host in hosts if (host.joined or host.rejoins) and host.node_name in standing.nodes]
    names = {host.name for host in members}
    strangers = [host.name for host in hosts if host.name not in names and not host.rejoins]
    if strangers and not members:
        plan.problems.append(
            f"{listed(strangers)}: not in the cluster, and no other host is selected, so there is no node to {job}. "
            "cluster.yml or join-windows.yml joins them."
        )
    elif strangers:
        plan.warnings.append(f"Not in the cluster, and left alone: {listed(strangers)}. cluster.yml joins them.")
    plan.problems += _shared_node_names(members)
    members = _without_maintenance(plan, members, standing, place)
    deferred = _plan_control_plane(plan, members, view) if job == UPGRADE and place != AT_A_STOP else set()
    if job != UPGRADE:
        plan.api_servers = [host for host in members if host.control_plane_changes]
    if plan.legs and place == AFTER_THE_STOPS:
        behind = listed(sorted({name for leg in plan.legs for name in (*leg.api_servers, *leg.stops)}))
        plan.problems.append(
            f"{behind}: not where this run's route should have left it, so the API servers go no further. "
            "Let any other run end, then run the same command again."
        )
    _choose_targets(plan, [host for host in members if host.node_name not in deferred], view)
    if plan.targets or plan.api_servers:
        judge_control_plane(plan, members, view)
        plan.problems += standing.spareless_control_plane([host.node_name for host in plan.api_servers])
        plan.problems += standing.failures_outside(plan.targets) if plan.targets or job == UPGRADE else []
        _plan_waves(plan, view)
    if standing.held:
        holders = listed(sorted({claim.holder for claim in standing.held.values()}))
        plan.notes.append(f"{listed(sorted(standing.held))}: held by {holders}. This run waits where it has to.")
    return plan


def _without_maintenance(plan: Plan, hosts: Sequence[Host], standing: Standing, place: str) -> list[Host]:
    kept = []
    for host in hosts:
        if host.is_named or not standing.nodes[host.node_name].maintenance:
            kept.append(host)
        elif place == AT_A_STOP:
            plan.problems.append(f"{host.name}: {NEEDED_ON_THE_WAY}")
        elif host.needs_roll or host.changes_control_plane:
            plan.warnings.append(f"{host.name}: it is in maintenance, so it is left out.")
    return kept


def _choose_targets(plan: Plan, hosts: Sequence[Host], view: View) -> None:
    standing, done, refusals = view.standing, [], []
    for host in hosts:
        is_unfinished = host.finishes and standing.is_unfinished(host.node_name)
        if not (host.needs_roll or is_unfinished):
            continue
        target, obstacle = _target(host, view), standing.why_not_ours(host.node_name)
        if obstacle and target.needed:
            refusals.append(f"{host.name}: {obstacle} first.")
        elif obstacle:
            plan.warnings.append(f"{host.name} is left as it is: {obstacle}.")
        elif target.needed or is_unfinished:
            plan.targets.append(target)
        else:
            done.append(host.name)
    if refusals:
        # The waves' plan would only add that those nodes are in its way.
        plan.problems, plan.targets = [*plan.problems, *refusals], []
    if done:
        plan.notes.append(
            f"{listed(done)}: finished by an earlier run of this command, so not repeated. "
            "To start afresh, add a variable of your own, such as -e attempt=2."
        )


def _target(host: Host, view: View) -> Target:
    marked = view.standing.nodes[host.node_name]
    version = host.target_version
    was_behind = version is not None and Version.parse_or_none(marked.node.kubelet) != version
    target = Target(host.name, host.node_name, marked.pool, version, host.needs_roll, was_behind, host.settings)
    target.goes_last = marked.pool == CONTROL_PLANE and host.follows_workers
    target.novelties, target.drains = host.novelties, host.needs_roll and host.drains
    target.stamp, target.boot_id = finished.stamp(marked.node, host.work, host.changes), host.boot_id
    target.in_maintenance = marked.maintenance is not None
    return finished.brought_up_to_date(target, view.progress, view.standing)


def _shared_node_names(hosts: Sequence[Host]) -> Iterator[str]:
    for name, count in Counter(host.node_name for host in hosts).items():
        if count > 1:
            sharing = listed(host.name for host in hosts if host.node_name == name)
            yield f"{sharing}: each of them is the node {name}. List every node once in the inventory."


def member(host: Host, target: Version, *, is_unfinished: bool) -> Member:
    """A host that has to be repaired first gets that only after the control plane's upgrade."""
    can_stop = is_unfinished or (host.needs_roll and not host.rejoins)
    return Member(target, host.waypoints, host.begun_version, can_stop, is_unfinished)


def _plan_control_plane(plan: Plan, hosts: Sequence[Host], view: View) -> set[str]:
    members = {
        host.node_name: member(host, host.target_version, is_unfinished=view.standing.is_unfinished(host.node_name))
        for host in hosts
        if host.target_version
    }
    control_plane = {name for name, marked in view.standing.nodes.items() if marked.pool == CONTROL_PLANE}
    plan.legs, verdict = plan_legs(view.fleet, members, control_plane)
    plan.problems += verdict.problems
    plan.warnings += verdict.warnings
    changed = [host for host in hosts if host.changes_control_plane or host.upgrade_interrupted]
    plan.api_servers = sorted(changed, key=lambda host: not host.upgrade_interrupted)
    # A host's steps outlive a killed run, so its lock can be all that is left. Only the whole control plane shows that.
    if API_SERVERS in view.standing.claims and not plan.api_servers and control_plane <= set(members):
        plan.stale_claims = [API_SERVERS]
    if verdict.deferred:
        plan.notes.append(
            f"{listed(verdict.deferred)}: the kubelet stays as it is until every API server is upgraded. "
            "Run again with the other control-plane hosts."
        )
    return set(verdict.deferred)


def judge_control_plane(plan: Plan, hosts: Sequence[Host], view: View, excused: Collection[str] = ()) -> None:
    standing = view.standing
    if API_SERVERS in standing.held:
        return
    troubles = control_plane_troubles([marked.node for marked in standing.nodes.values()], view.system_pods)
    ours = {*excused, *(host.node_name for host in hosts if host.upgrade_interrupted)}
    ours |= {name for name in troubles if standing.is_unfinished(name) or standing.nodes[name].maintenance}
    size = sum(marked.pool == CONTROL_PLANE for marked in standing.nodes.values())
    selected = any(standing.nodes[host.node_name].pool == CONTROL_PLANE for host in hosts if host.needs_roll)
    # Workers can be rolled beside a dead control-plane host, as long as most are well.
    is_tolerable = not (selected or plan.api_servers) and 2 * len(troubles) < size
    for name, found in troubles.items():
        if name not in ours:
            message = f"{name}: the control plane is unhealthy there: {'; '.join(found)}."
            if is_tolerable:
                plan.warnings.append(message)
            else:
                ways = "cluster.yml with --limit for that host repairs it, and remove-node.yml takes it out."
                plan.problems.append(f"{message} No run of this collection left it so. Mend it first. {ways}")


def _plan_waves(plan: Plan, view: View) -> None:
    standing = view.standing
    down = standing.lasting_outages(plan.targets)
    plan.rooms = standing.rooms(plan.targets, down)
    needing_a_slot = {target.pool for target in plan.targets if not standing.why_down(target.node)}
    plan.problems += [
        standing.no_room(pool, room, down)
        for pool, room in plan.rooms.items()
        if room.free < 1 and pool in needing_a_slot
    ]
    drained = {target.node: target.settings for target in plan.targets if target.drains}
    plan.forecast = forecast(drained, view, standing.alone_in_service())
    plan.forecast.blockers += refused_losses(view.pods, drained)
    plan.forecast.losses += downtimes(drained, view)
    plan.problems += plan.forecast.blockers
    costs = steering.costs(view.pods)
    for target in plan.targets:
        target.cost = costs[target.node] if target.drains else 0
    waves = standing.waves(plan.targets, plan.rooms, view.pods, view.budgets, waiting=plan.forecast.waiting)
    plan.waves = with_canaries(waves, plan.targets)
    numbers = {node: number for number, wave in enumerate(plan.waves, start=1) for node in wave.nodes}
    for target in plan.targets:
        target.planned_wave = numbers.get(target.node, 0)
