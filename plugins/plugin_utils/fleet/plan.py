"""The one plan: the steps that bring a fleet to what the inventory says, as far as a job takes them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils.cluster.node_labels import registration_differences
from ...module_utils.cluster.rollout.ledger import API_SERVERS
from ...module_utils.errors import refuse_if_any
from ...module_utils.names import EXPORTER_LABEL
from ..cluster_settings.steps import SettingsPlan, settings_plan
from ..endpoint.move import Move, planned_move
from ..identity.cloud import cloud_plan
from ..identity.serving import serving_plan
from . import refusals
from .fleet import Fleet
from .host import (
    CLUSTER,
    CONTROL_PLANE,
    DRAIN,
    JOIN,
    LIVE,
    NEW_CERTIFICATE,
    OUTAGE,
    RESTART,
    REVIVAL,
    UPGRADE,
    Host,
    PlanStep,
)
from .jobs import JOBS, Job
from .refusals import NewCluster


@dataclass(frozen=True)
class Plan:
    # By host, for those that have any.
    steps: dict[str, list[PlanStep]] = field(default_factory=dict)
    # The steps that are about the cluster, and no one host.
    cluster_steps: list[PlanStep] = field(default_factory=list)
    # The host that runs `kubeadm init`, if any does.
    first: str | None = None
    installs_network: bool = False
    applies_add_ons: bool = False
    # The cluster's documents and add-ons that are to be written, by kind or name.
    settings: list[str] = field(default_factory=list)
    settings_question: str = ""
    # For serving certificates: whether the approver is to get new names, and what follows the kubelets' turns.
    admits_names: bool = False
    closes_certificates: bool = False
    uncertified_nodes: list[str] = field(default_factory=list)
    verifies_kubelets: bool = False
    # The arguments of kube_node_cloud.
    cloud_nodes: list[dict[str, Any]] = field(default_factory=list)
    # The server that the cluster is to publish, if it moves.
    endpoint: str = ""
    notices: list[str] = field(default_factory=list)
    joins: list[str] = field(default_factory=list)
    # By node, the address with which it joins, or to which it moves.
    new_addresses: dict[str, str] = field(default_factory=dict)
    # The nodes that get a turn in a wave, or new static pods.
    rolls: list[str] = field(default_factory=list)
    # Those among them that get another version of Kubernetes.
    upgrades: list[str] = field(default_factory=list)
    # Those among them whose control plane gets new certificates.
    renews: list[str] = field(default_factory=list)
    # Those among them whose labels or taints differ.
    relabelled: list[str] = field(default_factory=list)
    # Then what was read of the cluster and of the joining hosts is out of date.
    reshapes_cluster: bool = False
    # Why a host is left out, for a job that goes on with the others.
    problems: dict[str, str] = field(default_factory=dict)
    # By host, the names by which the playbook's plays select it.
    parts: dict[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class _Course:
    """What holds for the whole run, and bears on each host's parts."""

    # Check mode cannot try a join on a cluster that has yet to be built or upgraded.
    is_blind: bool
    unlocks: bool
    has_route: bool
    outdates_admission: bool
    # Check mode moves no endpoint.
    move: Move


def make_plan(
    fleet: Fleet, job: str, new: NewCluster | None = None, add_ons: Sequence[str] = (), *, check_mode: bool = False
) -> Plan:
    """`new` is needed where there is no cluster. `add_ons` names the objects for Windows nodes that differ."""
    if not JOBS[job].converges:
        return _plan_of_added_steps(fleet, JOBS[job])
    problems = {} if job == UPGRADE else refusals.clashes(fleet)
    if job == JOIN:
        fleet = replace(fleet, hosts={name: host for name, host in fleet.hosts.items() if name not in problems})
    own = SettingsPlan() if job == JOIN else settings_plan(fleet)
    serving, cloud = serving_plan(fleet, job), cloud_plan(fleet)
    of_settings = [*own.problems, *serving.problems, *cloud.problems]
    refuse_if_any([*(() if job == JOIN else problems.values()), *of_settings, *refusals.problems(fleet, job, new)])

    new_addresses = _new_addresses(fleet, job)
    fleet = _with_exporters_opened(fleet) if new_addresses else fleet
    hosts, first = fleet.hosts, None if fleet.cluster else _first(fleet)
    joins = [name for name, host in hosts.items() if host.needs_join and job != UPGRADE]
    rolls = [name for name in hosts if job != JOIN and _needs_a_turn(fleet, job, name)]
    labels = {name: label_steps(fleet, name) for name in hosts}
    steps = {
        name: [*(_join_step(fleet, name, first) if name in joins else ()), *host.steps, *labels[name]]
        for name, host in hosts.items()
    }
    installs_network = job == CLUSTER and (fleet.cluster is None or fleet.cluster.lacks_network)
    of_control_plane = [hosts[name] for name in fleet.inventory.control_plane if name in hosts]
    unlocks = job != JOIN and _is_only_locked(fleet)
    move = planned_move(fleet)
    plan = Plan(
        steps={name: found for name, found in steps.items() if found},
        cluster_steps=[PlanStep("install the pod network")] * installs_network
        + [PlanStep(f"apply {title}") for title in add_ons]
        + [PlanStep("take the lock off the control plane, if the run that holds it has ended")] * unlocks
        + [*own.steps, *move.steps, *cloud.steps, *serving.steps],
        admits_names=serving.opens or serving.withdraws_proof,
        closes_certificates=serving.closes,
        uncertified_nodes=serving.dropped,
        verifies_kubelets=serving.verifies,
        cloud_nodes=cloud.nodes,
        settings=own.kinds,
        settings_question=own.question,
        endpoint=move.server,
        notices=[*own.notices, *move.notices, *serving.notices, *cloud.notices],
        first=first,
        installs_network=installs_network,
        # Before a join also where none differs, to try whether admission takes their pods.
        applies_add_ons=not installs_network and (bool(add_ons) or any(hosts[name].os == "windows" for name in joins)),
        joins=joins,
        new_addresses=new_addresses,
        rolls=rolls,
        upgrades=[name for name in rolls if hosts[name].gets_a_version],
        renews=[name for name in rolls if hosts[name].renews],
        relabelled=[name for name in rolls if labels[name]],
        reshapes_cluster=installs_network
        or bool(move.server)
        or any(_gets_an_api_server(host) or (host.needs_join and job == CLUSTER) for host in of_control_plane),
        problems=problems,
    )
    course = _Course(
        is_blind=check_mode and (installs_network or any(map(_gets_an_api_server, of_control_plane))),
        unlocks=unlocks,
        has_route=any(host.needs_control_plane_upgrade for host in of_control_plane),
        outdates_admission=not check_mode
        and any(
            labels[name] or (host.has_former_storage and name in rolls)
            for name, host in hosts.items()
            if host.os == "windows"
        ),
        move=Move() if check_mode else move,
    )
    parts = {name: list(_parts(fleet, job, plan, name, course)) for name in hosts}
    # With turns to take, a failure in the live play is meant to end the run.
    return _with_parts(plan, parts, may_fail=("linux", "windows") if rolls else ("live", "linux", "windows"))


def _new_addresses(fleet: Fleet, job: str) -> dict[str, str]:
    found = {}
    for name, host in fleet.hosts.items():
        node = fleet.node_of(name)
        registers = job != UPGRADE if host.needs_join else job != JOIN and host.costs(DRAIN)
        if registers and host.address and not (node and node.address == host.address):
            found[host.node_name] = host.address
    return found


def _with_exporters_opened(fleet: Fleet) -> Fleet:
    """A host's own look cannot know who else is about to join or to move."""
    step = PlanStep("let the nodes' new addresses reach windows_exporter")
    opened = {
        name: replace(host, steps=[*host.steps, step])
        for name, host in fleet.hosts.items()
        if host.joined and EXPORTER_LABEL in host.labels
    }
    return replace(fleet, hosts={**fleet.hosts, **opened})


def _plan_of_added_steps(fleet: Fleet, job: Job) -> Plan:
    refuse_if_any(refusals.problems_of_added_steps(fleet, job))
    hosts = fleet.hosts
    rolls = [
        name
        for name, host in hosts.items()
        for left_by in [fleet.unfinished_job(name)]
        if host.joined and fleet.node_of(name)
        if host.costs(RESTART, DRAIN, CONTROL_PLANE) or (job.turn and left_by and job.may_finish(left_by))
    ]
    # A host that has lost its Node gets no turn.
    steps = {name: [s for s in host.steps if name in rolls or s.cost in (LIVE, OUTAGE)] for name, host in hosts.items()}
    plan = Plan(
        steps={name: own for name, own in steps.items() if own},
        rolls=rolls,
        reshapes_cluster=job.patience > 0
        and any(host.costs(OUTAGE) or _gets_an_api_server(host) for host in hosts.values()),
    )
    parts = {name: _parts_of_added_steps(fleet, job, plan, name) for name in hosts}
    return _with_parts(plan, parts, may_fail=("lapsed",))


def _parts_of_added_steps(fleet: Fleet, job: Job, plan: Plan, name: str) -> list[str]:
    host = fleet.hosts[name]
    parts = {
        "outage": host.costs(OUTAGE),
        "live": job.live and name in plan.steps,
        # Also with no turn to take, since the waves' plan says which hosts are not in the cluster.
        "rollout": fleet.cluster and (plan.rolls or job.turn),
        "api_servers": name in plan.rolls and _gets_an_api_server(host),
        "lapsed": job.inspection == REVIVAL and _joins_again(fleet, name),
    }
    return [part for part, is_its in parts.items() if is_its]


def _joins_again(fleet: Fleet, name: str) -> bool:
    """A run that was killed after a worker had its new certificate has left the token."""
    host = fleet.hosts[name]
    has_token = bool(fleet.cluster and host.joined and host.node_name in fleet.cluster.token_nodes)
    return PlanStep(NEW_CERTIFICATE) in host.steps or (has_token and name not in fleet.inventory.control_plane)


def _parts(fleet: Fleet, job: str, plan: Plan, name: str, course: _Course) -> Iterator[str]:
    host, is_rolled = fleet.hosts[name], name in plan.rolls
    is_joined_now, is_control_plane = name in plan.joins, name in fleet.inventory.control_plane
    if is_joined_now or is_rolled or host.steps:
        yield "live"
    # The nodes that stay as they are take part too: one of them ends a wave whose hosts are all lost.
    has_place = host.rejoins or (host.joined and fleet.node_of(name))
    if job == UPGRADE or (plan.rolls and has_place) or (course.unlocks and is_control_plane and host.joined):
        yield from ("rollout", "route") if course.has_route else ("rollout",)
    if host.os == "windows" and plan.applies_add_ons:
        yield "add_ons"
    if host.upgrade_interrupted:
        yield "interrupted_api_servers"
    elif name == plan.first or _gets_an_api_server(host):
        yield "api_servers"
    if plan.settings and name in fleet.inventory.control_plane[:1]:
        yield "settings"
    yield from _parts_for_identities(fleet, plan, is_control_plane=is_control_plane)
    yield from ["endpoint"] * bool(course.move.server) + ["release"] * bool(course.move.released)
    if course.is_blind:
        return
    if is_joined_now and is_control_plane and name != plan.first:
        yield "moved_control_plane" if plan.endpoint else "new_control_plane"
    if host.rejoins and plan.rolls and not is_control_plane:
        yield "repairs"
    elif not is_rolled and (name in plan.steps or (job != UPGRADE and _needs_a_look(fleet, name))):
        yield host.os
    # The admission policy names the Windows nodes' shared taints and their folders, as they are after the turns.
    if host.os == "windows" and course.outdates_admission:
        yield "admission"


def _parts_for_identities(fleet: Fleet, plan: Plan, *, is_control_plane: bool) -> Iterator[str]:
    if fleet.cluster and (plan.admits_names or plan.cloud_nodes):
        yield "identities"
    if plan.verifies_kubelets:
        yield from ("certificates", "verification") * is_control_plane
    elif plan.closes_certificates:
        yield "certificates"


def _with_parts(plan: Plan, parts: dict[str, list[str]], may_fail: Sequence[str]) -> Plan:
    """Ansible ends the run when all hosts of a play fail. So a host that has no part in such a play stands by in it."""
    for part in may_fail:
        idle = [own for own in parts.values() if part not in own]
        if 0 < len(idle) < len(parts):
            idle[0].append(f"beside_{part}")
    return replace(plan, parts={name: own for name, own in parts.items() if own})


def _first(fleet: Fleet) -> str:
    """An interrupted init is finished where it began, whatever the inventory's order is now."""
    control_plane = fleet.inventory.control_plane
    return next((name for name in control_plane if fleet.hosts[name].init_interrupted), control_plane[0])


def _is_only_locked(fleet: Fleet) -> bool:
    """Whether a run has left its lock on a control plane of which no host has work, which would take it off."""
    if not (fleet.cluster and API_SERVERS in fleet.cluster.claimed_nodes):
        return False
    hosts = [fleet.hosts.get(name) for name in fleet.inventory.control_plane]
    return bool(hosts) and all(host and not (_gets_an_api_server(host) or host.upgrade_interrupted) for host in hosts)


def _gets_an_api_server(host: Host) -> bool:
    return host.costs(CONTROL_PLANE)


def _needs_a_turn(fleet: Fleet, job: str, name: str) -> bool:
    host, node = fleet.hosts[name], fleet.node_of(name)
    if node is None or not host.joined:
        return False
    # A run that ends between the switch and the uncordon leaves every version right.
    left_by = fleet.unfinished_job(name)
    takes_it_up = left_by == UPGRADE or (job == UPGRADE and left_by is not None and JOBS[job].may_finish(left_by))
    return host.costs(RESTART, DRAIN, CONTROL_PLANE) or takes_it_up


def _needs_a_look(fleet: Fleet, name: str) -> bool:
    """What a join's last tasks would mend or report for a node that has no step."""
    host, cluster = fleet.hosts[name], fleet.cluster
    if cluster is None or cluster.kubelet_configuration.get("serverTLSBootstrap") or host.proxy_needs_access:
        return True
    return any(host.node_name in names for names in (cluster.node_problems, cluster.removed_nodes, cluster.token_nodes))


def _join_step(fleet: Fleet, name: str, first: str | None) -> Iterator[PlanStep]:
    host, role = fleet.hosts[name], "control-plane node" if name in fleet.inventory.control_plane else "worker"
    if name == first:
        verb = "finish creating" if host.init_interrupted else "create"
        yield PlanStep(f"{verb} the cluster at {host.target_version}")
    elif not host.joined:
        address = f" ({host.address})" if host.address else ""
        yield PlanStep(f"join as the {role} {host.node_name}{address} at {host.target_version}")


def label_steps(fleet: Fleet, name: str) -> list[PlanStep]:
    host, node = fleet.hosts[name], fleet.node_of(name)
    # Without a target, the job has only asked who the host is.
    if node is None or not host.joined or host.target_version is None:
        return []
    listed_as = None if name.lower() == node.name else name
    return list(map(PlanStep, registration_differences(node, host.labels, host.taints, host.cri_socket, listed_as)))
