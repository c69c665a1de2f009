"""Decides what cluster.yml does with the fleet as a whole."""

from __future__ import annotations

import ipaddress
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

from ...module_utils.cluster.nodes import Node
from ...module_utils.cluster.rollout.ledger import read_record
from ...module_utils.cluster.rollout.marks import CORDON
from ...module_utils.cluster.rollout.plan import UPGRADE
from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.errors import refuse_if_any
from ...module_utils.linux.facts import JOIN, Host
from ...module_utils.linux.settings import ControlPlaneSettings
from ...module_utils.release.versions import Version


@dataclass(frozen=True)
class Situation:
    # The whole inventory, by inventory name.
    control_plane: list[str]
    workers: list[str]
    selected: list[str]
    # The hosts that passed their preflight, Windows hosts too.
    hosts: dict[str, Host]
    settings: ControlPlaneSettings = field(default_factory=ControlPlaneSettings)
    version: Version | None = None
    cluster: Cluster | None = None
    # Whether the operator gives nodes pod ranges of another size than kubeadm's /24.
    sets_node_mask: bool = False
    check_mode: bool = False
    has_kubeconfig: bool = False


@dataclass(frozen=True)
class Plan:
    # The host that runs `kubeadm init`, if any does.
    first: str | None
    upgrade: bool
    unlisted: list[str]
    lines: list[str]
    # For each host, the groups by which the later plays select it.
    groups: dict[str, list[str]]


def plan(situation: Situation) -> Plan:
    cluster, hosts = situation.cluster, situation.hosts
    if cluster:
        refuse_if_any([*_unchecked(situation), *_existing_cluster(situation, cluster)])
    else:
        checks = (_unchecked, _nothing_is_built, _new_cluster, _subnets)
        refuse_if_any(problem for check in checks for problem in check(situation))
    first = None if cluster else _first(situation)
    upgrade = _needs_upgrade(situation)
    # Without the names of the hosts that --limit leaves out, their nodes would look like strays.
    is_whole = set(hosts) >= {*situation.control_plane, *situation.workers}
    listed = {host.node_name for host in hosts.values()}
    unlisted = sorted(set(cluster.nodes) - listed) if cluster and is_whole else []

    lines = [f"upgrade the cluster to {situation.version}, before any host joins"] if upgrade else []
    for name in situation.selected:
        host, role = hosts[name], "control-plane node" if name in situation.control_plane else "worker"
        if name == first:
            verb = "finish creating" if host.init_interrupted else "create"
            lines.append(f"{name}: {verb} the cluster at {host.target_version}")
        elif host.needs_join and (host.step == JOIN or host.os != "linux"):
            lines.append(f"{name}: join as the {role} {host.node_name} ({host.address}) at {host.target_version}")
        elif host.needs_join:
            lines.append(f"{name}: {'; '.join(host.changes)}")
    groups = {name: list(_groups(situation, name, first, upgrade)) for name in situation.selected}
    return Plan(first, upgrade, unlisted, lines or ["every host is a node already"], groups)


def _groups(situation: Situation, name: str, first: str | None, upgrade: bool) -> Iterator[str]:
    host = situation.hosts[name]
    if upgrade and host.joined:
        yield "kube_plan_upgrade"
    if name == first:
        yield "kube_plan_init"
    if situation.check_mode and (first or upgrade):
        return
    if name != first and name in situation.control_plane and host.needs_join:
        yield "kube_plan_control_plane"
    yield f"kube_plan_{host.os}"


def _first(situation: Situation) -> str:
    """An interrupted init is finished where it began, whatever the inventory's order is now."""
    begun = (name for name in situation.control_plane if situation.hosts[name].init_interrupted)
    return next(begun, situation.control_plane[0])


def _needs_upgrade(situation: Situation) -> bool:
    """Also when the control plane is there already, and a node was left behind by an interrupted run."""
    if not situation.cluster or not situation.version:
        return False
    members = [host for host in situation.hosts.values() if host.joined]
    return situation.cluster.version < situation.version or any(
        host.needs_control_plane_upgrade
        or (host.os == "linux" and host.needs_roll)
        or (host.version and host.target_version and host.version < host.target_version)
        or _awaits_its_uncordon(situation.cluster.nodes.get(host.node_name))
        for host in members
    )


def _awaits_its_uncordon(node: Node | None) -> bool:
    """A run that ends between the switch and the uncordon leaves every version right."""
    if not node or not node.cordoned or CORDON not in node.annotations:
        return False
    return read_record(node.annotations[CORDON], f"{node.name}: the annotation {CORDON}").get("job") == UPGRADE


def _unchecked(situation: Situation) -> Iterator[str]:
    failed = [name for name in situation.selected if name not in situation.hosts]
    if failed:
        way_round = f", or leave them out with `--limit '{','.join(f'!{name}' for name in failed)}'`"
        yield (
            f"Nothing was changed, since these hosts could not be asked or were refused above: {', '.join(failed)}. "
            f"Put them right{way_round if situation.cluster else ''}."
        )


def _nothing_is_built(situation: Situation) -> Iterator[str]:
    """A second `kubeadm init` would split the fleet in two, so every listed host must be seen to have no cluster."""
    left_out = [name for name in (*situation.control_plane, *situation.workers) if name not in situation.selected]
    if left_out:
        yield (
            f"No cluster was found, and none is created while --limit leaves out {', '.join(left_out)}, "
            "which may belong to one. Run without --limit."
        )
    for name, host in situation.hosts.items():
        if host.joined:
            yield (
                f"{name}: it belongs to a cluster already, but no host of kube_control_plane does, so none is created. "
                "List that cluster's control plane in the inventory, or reset this host."
            )


def _new_cluster(situation: Situation) -> Iterator[str]:
    if situation.has_kubeconfig:
        yield (
            "No host of kube_control_plane runs a control plane, and none is created while kube_kubeconfig is set: "
            "the workers would join the cluster that it names. Unset it, or list that cluster's control plane."
        )
    if len(situation.control_plane) > 1 and not situation.settings.kube_control_plane_endpoint:
        yield (
            f"kube_control_plane has {len(situation.control_plane)} hosts, but kube_control_plane_endpoint is not set. "
            "Set it to the host:port of a load balancer in front of them."
        )
    targets = {host.target_version for host in situation.hosts.values() if host.target_version}
    for name, host in situation.hosts.items():
        if name in situation.control_plane and host.target_version and host.target_version != max(targets):
            yield f"{name}: its kube_version is older than another host's ({max(targets)}). Give all the same."


def _subnets(situation: Situation) -> Iterator[str]:
    settings = situation.settings
    named = [
        (variable, ipaddress.ip_network(subnet))
        for variable in ("kube_pods_subnet", "kube_service_addresses")
        for subnet in getattr(settings, variable)
    ]
    for (one, first), (other, second) in combinations(named, 2):
        if first.version == second.version and first.overlaps(second):
            yield f"{one} ({first}) overlaps {other} ({second}). Choose ranges that are apart."
    for variable, subnet in named:
        inside = [
            name
            for name, host in situation.hosts.items()
            if host.address and ipaddress.ip_address(host.address) in subnet
        ]
        if inside:
            yield f"{variable} ({subnet}) holds the address of {', '.join(inside)}. Choose a range that no host is in."
        if variable == "kube_pods_subnet" and subnet.version == 4 and not situation.sets_node_mask:
            room, needed = 2 ** (24 - subnet.prefixlen), len(situation.control_plane) + len(situation.workers)
            if room < needed:
                yield f"{variable} ({subnet}) has a /24 for {int(room)} of the {needed} nodes. Choose a larger range."


def _existing_cluster(situation: Situation, cluster: Cluster) -> Iterator[str]:
    if situation.version and situation.version < cluster.version:
        yield (
            f"kube_version {situation.version} is older than the cluster ({cluster.version}), and a control plane "
            "cannot be downgraded. Correct it, or leave it unset."
        )
    joining = [
        name for name in situation.control_plane if name in situation.hosts and situation.hosts[name].step == JOIN
    ]
    if joining and not cluster.configuration.get("controlPlaneEndpoint"):
        yield (
            f"{', '.join(joining)} cannot join the control plane, since the cluster was created with no "
            "controlPlaneEndpoint. List them in kube_node, or build the cluster anew with kube_control_plane_endpoint."
        )
