"""Which rules a Linux host must pass for each job, and those that only Linux has."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from ...module_utils.linux.facts import BINARY, Facts
from ...module_utils.linux.state import DISPOSABLE, INIT_FINISHING, UNFINISHED_RESTORE
from ...module_utils.names import OLD_MEMBER_ANNOTATION
from ...module_utils.node.eviction import NODE_DISK, reserved_bytes
from ...module_utils.release import skew
from ...module_utils.release.differences import KUBELET_REFUSES_CGROUP_V1
from ...module_utils.release.releases import (
    DEFAULT_CONTAINERD,
    OLDEST,
    is_tested_containerd_upgrade,
)
from ...module_utils.release.route import unnamed_minors
from ...module_utils.release.versions import Version
from ..fleet import preflight as shared
from ..runtime.containerd import setting_problems
from . import release_checks
from .plans import runtime_programs
from .site import Site
from .situation import ARCHITECTURES, JOIN, NOTHING, Credentials, LinuxHost, Situation, oldest_component

_CONTROL_PLANE_PORTS = (2379, 2380, 6443, 10257, 10259)
_KUBELET_PORT = 10250


@dataclass(frozen=True)
class Case:
    facts: Facts
    credentials: Credentials
    site: Site
    host: LinuxHost
    # Seconds by which the host's clock is ahead of the control plane's.
    clock_offset: float = 0.0
    # Whether the control plane will have been upgraded by the time that the host joins.
    upgrade_follows: bool = False

    @property
    def situation(self) -> Situation:
        return Situation(self.facts, self.site, self.host)

    @property
    def candidate(self) -> shared.Candidate:
        facts, cluster = self.facts, self.site.cluster
        return shared.Candidate(
            os="linux",
            node_name=self.host.node_name,
            settings=self.site.settings,
            cluster=cluster,
            is_of_another_cluster=bool(cluster and facts.has_kubeconfig and not self.credentials.from_this_cluster),
            address=self.host.address,
            addresses=dict.fromkeys(facts.addresses, ""),
            api_trouble=facts.api_trouble,
            clock_offset=self.clock_offset,
        )


def problems(case: Case, job: str) -> list[str]:
    host, step = case.candidate, case.host.step
    found, checks = list(shared.other_cluster(host)), []
    if job not in ("reset", "none") and (left := list(_restore(case))):
        return left
    if job == "reset":
        checks += [_kubespray]
    elif job == "upgrade" and (case.host.needs_roll or case.host.needs_control_plane_upgrade):
        checks += [_kubespray, _role, _installation, _target, _route]
    elif job == "join":
        found += shared.name(host)
        checks += [_role]
        if step != NOTHING:
            found += shared.connection(host)
            checks += [_kubespray]
        if step == JOIN:
            found += [*shared.address(host), *shared.newcomer(host, case.site.proxies)]
            checks += [_system, _kernel, _selinux, _leftovers, _target, _join_version, _size, _runtime_settings]
            checks += [] if case.facts.has_kubeconfig else [_disk]
    return found + [problem for check in checks for problem in check(case)]


def illegal_move(facts: Facts, site: Site, host: LinuxHost) -> Iterator[str]:
    """To be said alone: what else stands in the way of such a release is not worth mending."""
    target, cluster = host.target_version, site.cluster
    if not (cluster and site.is_control_plane and target and (host.needs_roll or host.needs_control_plane_upgrade)):
        return
    found = [
        violation
        for violation in skew.illegal_moves(cluster.versions, target)
        if violation.rule == "downgrade" or target.major != cluster.version.major
    ]
    if cause := min(found, key=lambda violation: violation.subject != host.node_name, default=None):
        yield cause.message.removeprefix(f"{host.node_name}: ")
    elif host.needs_control_plane_upgrade:
        oldest, chosen = oldest_component(facts, cluster), site.settings.kube_route_versions
        yield from unnamed_minors(oldest, target, host.waypoints, chosen)


def warnings(case: Case, job: str) -> Iterator[str]:
    is_upgraded = job == "upgrade" and (case.host.needs_roll or case.host.needs_control_plane_upgrade)
    is_new = is_upgraded or (job == "join" and case.host.step == JOIN)
    move = _containerd_move(case) if job == "upgrade" else None
    if case.host.target_version and (is_new or move):
        yield from shared.release_warnings(case.host.target_version, _runtime(case))
        yield from release_checks.warnings(case.site, case.host.target_version) if is_new else ()
    if move and move.old and move.new and not is_tested_containerd_upgrade(move.old, move.new):
        yield (
            f"containerd's makers do not test going from {move.old.minor_line} to {move.new.minor_line}, but only to "
            "the next minor, or the next with long-term support."
        )
    if job == "upgrade" and case.facts.has_kubeconfig and not case.host.joined:
        yield "It is not a working node, so it is not upgraded. cluster.yml repairs it."
    elif (
        job == "upgrade" and case.host.joined and not is_upgraded and case.site.target not in (None, case.host.version)
    ):
        yield f"This run only repairs it. Run the same command again to bring it to {case.site.target}."
    if job == "join" and case.host.step == JOIN:
        ports = (*_CONTROL_PLANE_PORTS[:3], _KUBELET_PORT) if case.site.is_control_plane else (_KUBELET_PORT,)
        for firewall in case.facts.firewalls:
            yield (
                f"{firewall} is on, and its rules are left alone. It must let in TCP {', '.join(map(str, ports))} "
                "and the pod network (UDP 4789 for VXLAN), and forward the pods' traffic."
            )


def _kubespray(case: Case) -> Iterator[str]:
    if case.facts.kubespray:
        yield (
            "kubespray manages this host, and would undo or trip over what is done here. "
            "Use kubespray's playbooks for the Linux hosts, and run this one with `--limit kube_windows`."
        )


def _restore(case: Case) -> Iterator[str]:
    node = case.site.cluster.nodes.get(case.host.node_name) if case.site.cluster else None
    if case.facts.files.state.is_restoring:
        yield UNFINISHED_RESTORE
    elif node and OLD_MEMBER_ANNOTATION in node.annotations and case.facts.components:
        yield (
            "etcd was restored without this host, which still has a control plane with the old data. "
            "Remove it with remove-node.yml, and then let cluster.yml join it again."
        )


def _role(case: Case) -> Iterator[str]:
    if case.facts.components and not case.site.is_control_plane:
        yield "It runs the control plane, but is not in the group kube_control_plane. Put it there."
    is_worker = case.host.joined and not case.facts.components and not case.host.upgrade_interrupted
    if is_worker and case.site.is_control_plane:
        yield (
            "It is in the group kube_control_plane, but joined as a worker. "
            "Move it to kube_node, or remove it with remove-node.yml so that it can join anew."
        )


def _system(case: Case) -> Iterator[str]:
    if not case.host.family:
        name = next(iter(case.facts.distributions), "an unknown system")
        yield f"It runs {name}. Use Debian, Ubuntu or a member of the RHEL family."
    if case.facts.machine not in ARCHITECTURES:
        yield f"Its processor is {case.facts.machine}. Use amd64 or arm64."
    if not case.facts.has_systemd:
        yield "systemd is not running, and the kubelet and containerd are its services. Boot the host with it."
    yield from _foreign_packages(case)


def _kernel(case: Case) -> Iterator[str]:
    kernel = case.facts.kernel
    for name in [] if kernel.package else kernel.missing:
        remedy = "Install the package that has it, or boot a kernel that does."
        if case.host.family == "rhel" and name == "br_netfilter":
            remedy = (
                f"It comes separately, and no repository offers kernel-modules-extra-{kernel.release}. "
                "Run `dnf install kernel-modules-extra`, and restart the host into that package's kernel."
            )
        yield f"Its kernel {kernel.release} lacks the module {name}, which a node needs. {remedy}"
    for name in kernel.barred:
        yield f"A node needs the kernel module {name}. Take the line `install {name}` out of /etc/modprobe.d."


def _selinux(case: Case) -> Iterator[str]:
    if case.facts.selinux_enforces and not case.site.settings.preinstall_selinux_state:
        yield (
            "SELinux is enforcing, and kubeadm does not set up the policy that some pod networks then need. "
            "Set `preinstall_selinux_state: enforcing` to leave it so, or `preinstall_selinux_state: permissive`."
        )


def _leftovers(case: Case) -> Iterator[str]:
    facts = case.facts
    if facts.building in DISPOSABLE or (facts.building == INIT_FINISHING and not case.site.cluster):
        return
    if facts.components or (facts.has_etcd_data and case.site.is_control_plane and not _has_external_etcd(case.site)):
        yield (
            "It holds a control plane's manifests or etcd's data, but is no node of this cluster. "
            "Restore its /etc/kubernetes/kubelet.conf, or reset the host if nothing on it is needed."
        )
        return
    ports = [] if facts.kubelet_active else [_KUBELET_PORT]
    if case.site.is_control_plane:
        ports += _CONTROL_PLANE_PORTS[3:] if _has_external_etcd(case.site) else (2379, 2380, 10257, 10259)
        ports.append(case.site.extra("InitConfiguration").get("localAPIEndpoint", {}).get("bindPort", 6443))
    for port in sorted(set(ports) & set(facts.busy_ports)):
        yield f"Something listens on TCP port {port}, which Kubernetes needs. Find it with `ss -ltnp` and stop it."


def _has_external_etcd(site: Site) -> bool:
    return (
        site.cluster.external_etcd if site.cluster else "external" in site.extra("ClusterConfiguration").get("etcd", {})
    )


def _size(case: Case) -> Iterator[str]:
    if not case.site.is_control_plane:
        return
    registration = case.site.extra("JoinConfiguration" if case.site.cluster else "InitConfiguration")
    ignored = {word.lower() for word in registration.get("nodeRegistration", {}).get("ignorePreflightErrors", [])}
    if case.facts.cpus < 2 and not ignored & {"numcpu", "all"}:
        yield "It has one processor, and kubeadm wants two for a control plane. Add one."
    if case.facts.memory_mib < 1700 and not ignored & {"mem", "all"}:
        yield f"It has {case.facts.memory_mib} MiB of memory, and kubeadm wants 1700 for a control plane. Add more."


def _runtime_settings(case: Case) -> Iterator[str]:
    settings, registries = case.site.settings, case.site.registries
    version = runtime_programs.containerd_version(case.situation)
    return setting_problems(version, settings.containerd_extra_config, registries, has_hosts_folder=registries.are_set)


def _runtime(case: Case) -> shared.Runtime | None:
    """None unless containerd is its runtime."""
    if move := _containerd_move(case):
        return shared.Runtime(move.new) if move.new else None
    usual = DEFAULT_CONTAINERD
    remedy = f"Set containerd_version to {usual}, or if it is a package, install containerd {usual.minor_line}."
    if case.host.step != JOIN:
        node = case.site.cluster.nodes.get(case.host.node_name) if case.site.cluster else None
        running = re.match(r"containerd://v?([0-9]+\.[0-9]+\.[0-9]+)", node.runtime if node else "")
        return shared.Runtime(Version.parse(running[1]), is_ours=False, remedy=remedy) if running else None
    if not case.site.uses_containerd:
        return None
    version = runtime_programs.containerd_version(case.situation)
    return (
        shared.Runtime(version, is_ours=False, remedy=remedy)
        if case.facts.foreign_containerd
        else shared.Runtime(version)
    )


def _containerd_move(case: Case) -> runtime_programs.Move | None:
    found = runtime_programs.moves(case.situation) if case.host.converges or case.host.step == JOIN else []
    return next((move for move in found if move.name == "containerd" and not move.is_idle), None)


def _disk(case: Case) -> Iterator[str]:
    settings, configuration = case.site.settings, case.site.kubelet_configuration
    # What a patch makes of the thresholds, only kubeadm knows.
    if "eviction" in str(settings.kubeadm_patches):
        return
    short = [
        (reserved, disk.free_bytes, disk.path)
        for signal, disk in case.facts.disks.items()
        if signal == NODE_DISK or "root" not in settings.containerd_extra_config
        if disk.free_bytes < (reserved := reserved_bytes(disk.total_bytes, configuration, (), [signal]))
    ]
    if short:
        reserved, free, path = max(short)
        remedy = ", or lower evictionHard in the cluster's KubeletConfiguration"
        yield from shared.disk_room(f"The disk of {path}", free, reserved, remedy)


def _join_version(case: Case) -> Iterator[str]:
    target, cluster = case.host.target_version, case.site.cluster
    if target is None:
        yield "There is no cluster yet, and kube_version is not set. Set it, as in `-e kube_version=1.34.3`."
    elif cluster and case.site.is_control_plane and cluster.version.minors_ahead_of(target) > 0:
        yield f"kube_version {target} is too old for this host to join a cluster at {cluster.version}. Leave it unset."
    elif cluster and not (case.upgrade_follows and target >= cluster.version):
        versions = skew.NodeVersions(target, kubeadm=cluster.kubeadm_for(target))
        yield from shared.version_skew(case.candidate, versions, has_own_api_server=case.site.is_control_plane)


def _target(case: Case) -> Iterator[str]:
    target = case.host.target_version
    if target is None:
        return
    yield from shared.release(target, _runtime(case))
    yield from release_checks.problems(case.facts, case.site, case.host, target)
    refuses_v1 = case.site.kubelet_configuration.get("failCgroupV1", True)
    if target in KUBELET_REFUSES_CGROUP_V1 and case.facts.cgroup_version == 1 and refuses_v1:
        yield (
            f"It uses cgroup v1, on which kubelet {target} does not start. Boot it with "
            "systemd.unified_cgroup_hierarchy=1, or set failCgroupV1: false in the cluster's KubeletConfiguration."
        )


def _route(case: Case) -> Iterator[str]:
    if any(hop < OLDEST for hop in case.host.route[:-1]):
        yield f"Kubelet {case.host.version} is too old to upgrade in place. Remove the node, and let it join anew."
    for hop in (hop for hop in case.host.waypoints if hop < OLDEST):
        yield f"Its way leads through {hop}, and the oldest that is supported is {OLDEST}. Take it there with kubeadm."


def _installation(case: Case) -> Iterator[str]:
    for name in ("kubeadm", "kubelet"):
        program = case.facts.programs.get(name)
        if not program or not program.version:
            cause = f"{program.path} does not tell its version" if program else f"{name} is not installed"
            yield f"{cause}, so there is nothing to roll back to. Install the {name} that the node joined with."
    yield from _foreign_packages(case)


def _foreign_packages(case: Case) -> Iterator[str]:
    for name, program in case.facts.programs.items():
        if name != "kubectl" and program.method != BINARY and program.package != name:
            yield (
                f"{program.path} belongs to the package {program.package}, which is not Kubernetes' own. "
                f"Replace it with the package {name} from the Kubernetes project, or upgrade this host by hand."
            )
