"""Decides what a host needs, from its facts and the cluster's."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from ...module_utils.cluster.node_labels import taints_to_set
from ...module_utils.cluster.nodes import Node
from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.errors import Refusal
from ...module_utils.linux import paths
from ...module_utils.linux.control_plane.manifests import Manifest
from ...module_utils.linux.facts import BINARY, Facts, Unit
from ...module_utils.linux.state import JOINING, JOINING_CONTROL_PLANE, RESETTING, State, init_is_unfinished
from ...module_utils.release.route import route, waypoints
from ...module_utils.release.versions import Version
from ..certificates import read_certificates
from ..fleet.host import NEW_CERTIFICATE, FileChange, Host
from ..runtime.headers import without_headers
from .site import Site

# What it takes to make the host a working node.
NOTHING = "nothing"
JOIN = "join"
REGISTER = "register"
RENEW = "renew"
START = "start"
# It is a node, but its join was cut short before the token was deleted.
FINISH = "finish"

ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}
_FAMILIES = {"debian": "debian", "ubuntu": "debian", "rhel": "rhel", "centos": "rhel", "fedora": "rhel"}
_PACKAGES = {
    "debian": {"conntrack": "conntrack", "ip": "iproute2", "modprobe": "kmod", "mount": "mount"},
    "rhel": {"conntrack": "conntrack-tools", "ip": "iproute", "modprobe": "kmod", "mount": "util-linux"},
}
REPAIRS = {
    REGISTER: "register again, since its Node was deleted",
    RENEW: NEW_CERTIFICATE,
    START: "start the kubelet",
    FINISH: "delete the token that an interrupted join left",
}


@dataclass(frozen=True)
class Credentials:
    """What the host's certificates say."""

    node_name: str = ""
    usable: bool = False
    from_this_cluster: bool = False


@dataclass(frozen=True)
class LinuxHost(Host):
    architecture: str = "amd64"
    family: str = ""
    step: str = NOTHING
    has_valid_certificate: bool = False
    method: str = BINARY
    missing_packages: list[str] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    # Whether the job compares its settings with the inventory, and whether the look found any that differ.
    converges: bool = False
    differs: bool = False
    # The look's facts without their secrets, which spare the preparation and the staging a reading of their own.
    reading: Facts | None = None


@dataclass(frozen=True)
class Situation:
    """What plans are made from. `host` stays as the look decided it, while `facts` may be newer."""

    facts: Facts
    site: Site
    host: LinuxHost

    @property
    def target(self) -> Version:
        if not self.host.target_version:
            raise Refusal("There is no version to install. Set kube_version.")
        return self.host.target_version

    @property
    def cluster(self) -> Cluster:
        if not self.site.cluster:
            raise Refusal("This task needs `cluster`, the result of kube_cluster_info.")
        return self.site.cluster

    def at(self, waypoint: Version) -> Situation:
        """For the step of the control plane to a release on the way."""
        return replace(self, host=replace(self.host, target_version=waypoint))

    @property
    def awaits_join(self) -> bool:
        """Another run may have joined the host since it was looked at."""
        is_done = self.facts.has_kubeconfig and self.facts.building not in (JOINING, JOINING_CONTROL_PLANE, RESETTING)
        return self.host.step == JOIN and (self.host.init_interrupted or not is_done)

    @property
    def runs_containerd(self) -> bool:
        endpoint = self.facts.runtime_endpoint if self.host.joined else ""
        return endpoint.endswith("/run/containerd/containerd.sock") if endpoint else self.site.uses_containerd

    @property
    def state(self) -> State:
        return self.facts.files.state

    @property
    def texts(self) -> dict[str, str]:
        return self.facts.files.texts

    def has(self, path: Path) -> bool:
        files = self.facts.files
        return any(str(path) in found for found in (files.texts, files.present, files.certificates))

    def text_of(self, path: Path) -> str | None:
        return self.facts.selinux_config if path == paths.SELINUX_CONFIG else self.texts.get(str(path))

    def texts_in(self, folder: Path, *, at_any_depth: bool = False) -> dict[str, str]:
        above = {path: Path(path).parents if at_any_depth else [Path(path).parent] for path in self.texts}
        return {path: text for path, text in self.texts.items() if folder in above[path]}

    def with_texts(self, changes: Mapping[str, str | None]) -> Situation:
        """As it will be once these are written. None deletes a file."""
        texts = {path: text for path, text in {**self.texts, **changes}.items() if text is not None}
        return replace(self, facts=replace(self.facts, files=replace(self.facts.files, texts=texts)))

    def manifest(self, component: str) -> Manifest | None:
        text = self.text_of(paths.MANIFESTS / f"{component}.yaml")
        return Manifest(text) if text else None

    def unit(self, name: str) -> Unit:
        return self.facts.units.get(name, Unit())

    def file_change(self, path: str, wanted: str) -> FileChange:
        texts = (text.encode(errors="replace").decode() for text in (self.text_of(Path(path)) or "", wanted))
        texts = (without_headers(text) if path.endswith(".toml") else text for text in texts)
        return FileChange(path, *map(self.site.scrubber.text, texts))


def credentials_of(facts: Facts, cluster: Cluster | None, now: float) -> Credentials:
    client = next(iter(read_certificates(facts.client_certificate)), None)
    trusted = {authority.public_key_hash for authority in read_certificates(facts.ca_certificate)}
    return Credentials(
        node_name=client.node_name if client and client.is_a_kubelets else "",
        usable=client is not None and client.expires > now,
        from_this_cluster=cluster is not None and not trusted.isdisjoint(cluster.ca_hashes),
    )


def assess(facts: Facts, credentials: Credentials, site: Site, job: str) -> LinuxHost:
    settings, cluster = site.settings, site.cluster
    name = credentials.node_name or (settings.kube_override_hostname or facts.hostname).lower()
    node = cluster.nodes.get(name) if cluster else None
    init_interrupted = init_is_unfinished(facts.building, facts.has_own_certificate)
    is_member = facts.has_kubeconfig and not init_interrupted and not _is_half_made(facts, node)
    step = _step(facts, credentials, node, is_member) if cluster or not is_member else NOTHING
    kubelet = facts.programs.get("kubelet")
    version = kubelet.version if kubelet else None
    target = site.target

    # A host that cannot reach the API server cannot run `kubeadm upgrade node`, so it is repaired first.
    joined = is_member and not (job == "upgrade" and step in (REGISTER, RENEW))
    oldest = min(filter(None, [version, Version.parse_or_none(node.kubelet) if node else None]), default=None)
    may_move = joined and not (job == "cluster" and _is_only_repaired(facts, site, step))
    needs_roll = may_move and target is not None and (facts.switching or version != target or oldest != target)
    hops = _route(facts, site, oldest or target, target) if needs_roll and target else []
    upgrade_control_plane = may_move and _control_plane_lags(facts, site, target)
    family = next((_FAMILIES[word] for word in facts.distributions if word in _FAMILIES), "")
    method = kubelet.method if kubelet else BINARY

    if job == "upgrade" or (job == "cluster" and joined):
        changes = [f"control plane to {target}"] if upgrade_control_plane else []
        changes += [_roll_text(oldest, hops, method)] if needs_roll else []
    else:
        changes = (
            _join_changes(step, node, init_interrupted or facts.has_kubeconfig) if job in ("join", "cluster") else []
        )
    return LinuxHost(
        node_name=name,
        address=settings.ip or (node.address if node and is_member else "") or facts.default_address,
        architecture=ARCHITECTURES.get(facts.machine, facts.machine),
        family=family,
        of_kubespray=facts.kubespray,
        joined=joined,
        needs_join=step != NOTHING,
        step=step,
        has_valid_certificate=credentials.usable,
        version=version,
        target_version=target,
        method=method,
        needs_roll=needs_roll,
        route=hops,
        waypoints=_waypoints(facts, site, target) if upgrade_control_plane and target else [],
        begun_version=_begun_version(facts),
        needs_control_plane_upgrade=upgrade_control_plane,
        upgrade_interrupted=bool(facts.control_plane_upgrade or facts.files.state.control_plane_change)
        or (facts.switching and bool(facts.components)),
        init_interrupted=init_interrupted,
        is_switching=bool(facts.switching),
        missing_packages=_missing_packages(facts, family) if step == JOIN else [],
        changes=changes,
        converges=may_move and job in ("cluster", "upgrade") and cluster is not None and not facts.kubespray,
        labels=settings.node_labels,
        taints=taints_to_set(node, settings.node_taints),
    )


def _is_half_made(facts: Facts, node: Node | None) -> bool:
    if facts.building == RESETTING:
        return True
    # Labelling the Node comes after the etcd member is added, so a labelled Node got through.
    return facts.building == JOINING_CONTROL_PLANE and not (node and node.is_control_plane)


def _is_only_repaired(facts: Facts, site: Site, step: str) -> bool:
    """A host with no Node gets no turn, and the waves refuse a control plane that is unwell through no upgrade."""
    is_upgrading = facts.switching or _control_plane_lags(facts, site, site.target)
    return step == REGISTER or (step in (RENEW, START) and bool(facts.components) and not is_upgrading)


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
    # Each minor's kubeadm runs on a control-plane host for its static pods.
    if facts.components:
        return [target]
    nodes = site.cluster.nodes.values() if site.cluster else ()
    in_use = [Version.parse_or_none(node.kubelet) for node in nodes]
    known = [*filter(None, in_use), *facts.staged, *([site.cluster.version] if site.cluster else [])]
    return route(installed, target, known, site.settings.kube_route_versions)


def oldest_component(facts: Facts, cluster: Cluster) -> Version:
    return min(filter(None, (cluster.version, *facts.components.values())))


def _begun_version(facts: Facts) -> Version | None:
    return facts.files.state.control_plane_target if facts.control_plane_upgrade else None


def _waypoints(facts: Facts, site: Site, target: Version) -> list[Version]:
    if not site.cluster:
        return []
    oldest, chosen = oldest_component(facts, site.cluster), site.settings.kube_route_versions
    return waypoints(oldest, target, site.cluster.releases, chosen, _begun_version(facts))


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
        return [REPAIRS[step]] if step in REPAIRS else []
    if was_begun:
        return ["finish the interrupted set-up"]
    return ["take over the Node that an earlier install left"] if node else []


def _missing_packages(facts: Facts, family: str) -> list[str]:
    packages = {"ethtool": "ethtool", "iptables": "iptables", **_PACKAGES.get(family, {})}
    tools = [package for command, package in packages.items() if command not in facts.commands]
    return sorted(filter(None, [*tools, facts.kernel.package]))
