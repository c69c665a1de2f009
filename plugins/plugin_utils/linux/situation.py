"""Decides what a host needs, from its facts and the cluster's."""

from __future__ import annotations

from ...module_utils.cluster.nodes import Node
from ...module_utils.linux.facts import BINARY, FINISH, JOIN, NOTHING, REGISTER, RENEW, START, Credentials, Facts, Host
from ...module_utils.linux.resolver import replacement
from ...module_utils.linux.site import Site
from ...module_utils.linux.state import JOINING, JOINING_CONTROL_PLANE, RESETTING
from ...module_utils.linux.survey import init_is_unfinished
from ...module_utils.release.route import route
from ...module_utils.release.versions import Version
from ..fleet.host import CONTROL_PLANE, DRAIN, PlanStep

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_FAMILIES = {"debian": "debian", "ubuntu": "debian", "rhel": "rhel", "centos": "rhel", "fedora": "rhel"}
_PACKAGES = {
    "debian": {"conntrack": "conntrack", "ip": "iproute2", "modprobe": "kmod", "mount": "mount"},
    "rhel": {"conntrack": "conntrack-tools", "ip": "iproute", "modprobe": "kmod", "mount": "util-linux"},
}
_REPAIRS = {
    REGISTER: "register again, since its Node was deleted",
    RENEW: "get a new kubelet certificate, since its own has expired or is gone",
    START: "start the kubelet",
    FINISH: "delete the token that an interrupted join left",
}


def assess(facts: Facts, credentials: Credentials, site: Site, job: str) -> Host:
    settings, cluster = site.settings, site.cluster
    name = credentials.node_name or (settings.kube_override_hostname or facts.hostname).lower()
    node = cluster.nodes.get(name) if cluster else None
    init_interrupted = init_is_unfinished(facts.building, facts.has_own_certificate)
    is_member = facts.has_kubeconfig and not init_interrupted and not _is_half_made(facts, node)
    step = _step(facts, credentials, node, is_member) if cluster or not is_member else NOTHING
    kubelet = facts.programs.get("kubelet")
    version = kubelet.version if kubelet else None
    target = settings.kube_version or (cluster.version.upstream if cluster else None)

    # A host that cannot reach the API server cannot run `kubeadm upgrade node`, so it is repaired first.
    joined = is_member and not (job == "upgrade" and step in (REGISTER, RENEW))
    oldest = min(filter(None, [version, Version.parse_or_none(node.kubelet) if node else None]), default=None)
    needs_roll = joined and target is not None and (facts.switching or version != target or oldest != target)
    hops = _route(facts, site, oldest or target, target) if needs_roll and target else []
    upgrade_control_plane = joined and _control_plane_lags(facts, site, target)
    family = next((_FAMILIES[word] for word in facts.distributions if word in _FAMILIES), "")
    method = kubelet.method if kubelet else BINARY

    if job == "upgrade" or (job == "cluster" and joined):
        changes = [f"control plane to {target}"] if upgrade_control_plane else []
        changes += [_roll_text(oldest, hops, method)] if needs_roll else []
    else:
        changes = (
            _join_changes(step, node, init_interrupted or facts.has_kubeconfig) if job in ("join", "cluster") else []
        )
    return Host(
        node_name=name,
        address=settings.ip or (node.address if node and is_member else "") or facts.default_address,
        architecture=ARCHITECTURES.get(facts.machine, facts.machine),
        family=family,
        glibc=facts.glibc,
        joined=joined,
        needs_join=step != NOTHING,
        step=step,
        has_valid_certificate=credentials.usable,
        version=version,
        target_version=target,
        method=method,
        needs_roll=needs_roll,
        route=hops,
        needs_control_plane_upgrade=upgrade_control_plane,
        upgrade_interrupted=bool(facts.control_plane_upgrade) or (facts.switching and bool(facts.components)),
        init_interrupted=init_interrupted,
        missing_packages=_missing_packages(facts, family) if step == JOIN else [],
        resolver=replacement(site.kubelet_configuration.get("resolvConf"), facts.resolvers),
        changes=changes,
        labels=settings.node_labels,
        taints=settings.node_taints,
    )


def plan_steps(host: Host, job: str) -> list[PlanStep]:
    """The plan words a first join itself, since only it knows which host creates the cluster."""
    repairs = [PlanStep(_REPAIRS[host.step])] if job in ("join", "cluster") and host.step in _REPAIRS else []
    if job in ("upgrade", "cluster") and host.joined:
        costs = [CONTROL_PLANE] * host.needs_control_plane_upgrade + [DRAIN] * host.needs_roll
        return repairs + [PlanStep(change, cost) for change, cost in zip(host.changes, costs, strict=True)]
    return repairs or [PlanStep(change) for change in host.changes]


def _is_half_made(facts: Facts, node: Node | None) -> bool:
    if facts.building == RESETTING:
        return True
    # Labelling the Node comes after the etcd member is added, so a labelled Node got through.
    return facts.building == JOINING_CONTROL_PLANE and not (node and node.is_control_plane)


def _step(facts: Facts, credentials: Credentials, node: Node | None, is_member: bool) -> str:
    if not is_member:
        return JOIN
    if node is None:
        return REGISTER
    if not credentials.usable:
        return RENEW
    if not facts.kubelet_active:
        return START
    return FINISH if facts.building == JOINING else NOTHING


def _route(facts: Facts, site: Site, installed: Version, target: Version) -> list[Version]:
    nodes = site.cluster.nodes.values() if site.cluster else ()
    in_use = [Version.parse_or_none(node.kubelet) for node in nodes]
    known = [*filter(None, in_use), *facts.staged, *([site.cluster.version] if site.cluster else [])]
    return route(installed, target, known, site.settings.kube_route_versions)


def _control_plane_lags(facts: Facts, site: Site, target: Version | None) -> bool:
    if facts.control_plane_upgrade:
        return True
    if not facts.components or not site.cluster or not target:
        return False
    return any(version and version < target for version in (site.cluster.version, *facts.components.values()))


def _roll_text(installed: Version | None, hops: list[Version], method: str) -> str:
    what = "finish the interrupted switch to kubelet" if installed == hops[-1] else f"kubelet {installed} to"
    way = f", by way of kubeadm {', '.join(map(str, hops[:-1]))}" if hops[:-1] else ""
    return f"{what} {hops[-1]} ({'plain binaries' if method == BINARY else method}){way}"


def _join_changes(step: str, node: Node | None, was_begun: bool) -> list[str]:
    if step != JOIN:
        return [_REPAIRS[step]] if step in _REPAIRS else []
    if was_begun:
        return ["finish the interrupted set-up"]
    return ["take over the Node that an earlier install left"] if node else []


def _missing_packages(facts: Facts, family: str) -> list[str]:
    packages = {"ethtool": "ethtool", "iptables": "iptables", **_PACKAGES.get(family, {})}
    tools = [package for command, package in packages.items() if command not in facts.commands]
    return sorted(filter(None, [*tools, facts.kernel.package]))
