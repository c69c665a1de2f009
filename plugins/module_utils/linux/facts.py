"""What one reading of a host asks, and what it finds."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Dict, List, Optional

from ..node.disks import Disk
from ..release.versions import Version
from .data_disk import Folder
from .state import State

APT, DNF, BINARY = "apt", "dnf", "binary"


@dataclass(frozen=True)
class Query:
    # An address to try to connect to.
    api_server: str = ""
    # Glob patterns: of the files whose texts are wanted, and of those that only have to be found.
    texts: List[str] = field(default_factory=list)
    present: List[str] = field(default_factory=list)
    target: Optional[Version] = None
    # The versions that the inventory sets for the programs around Kubernetes.
    runtime: Dict[str, Version] = field(default_factory=dict)
    storage_dir: str = ""
    # Each of these asks for facts that are slow to read.
    for_switch: bool = False
    for_control_plane: bool = False
    for_status: bool = False


@dataclass(frozen=True)
class Files:
    """All that a reading takes from files that a run may change. Steps are right for as long as these stay."""

    state: State = field(default_factory=State, repr=False)
    texts: Dict[str, str] = field(default_factory=dict, repr=False)
    present: List[str] = field(default_factory=list)
    # The files in the folders of the cluster's certificates.
    certificates: List[str] = field(default_factory=list)
    # Those below /etc/kubernetes that are gone or empty since an upgrade of the control plane began.
    lost: List[str] = field(default_factory=list)


@dataclass(frozen=True)
class ForeignConfig:
    """A config.toml that somebody else gave containerd."""

    text: str = field(repr=False)
    # Empty on a host with no containerd.
    printed_defaults: str = ""
    has_drop_ins: bool = False


@dataclass(frozen=True)
class Unit:
    """As systemd words its LoadState, UnitFileState, ActiveState and KillMode."""

    load: str = "not-found"
    boot: str = ""
    activity: str = "inactive"
    kill_mode: str = ""


@dataclass(frozen=True)
class Program:
    path: str
    version: Optional[Version]
    method: str = BINARY
    package: str = ""


@dataclass(frozen=True)
class Kernel:
    release: str = ""
    # The modules that a node needs and that are not there, or that modprobe's settings keep from loading.
    missing: List[str] = field(default_factory=list)
    barred: List[str] = field(default_factory=list)
    # The package that brings the missing ones, if a repository offers it.
    package: str = ""


@dataclass(frozen=True)
class Pki:
    """A control-plane host's certificates."""

    folder: str = ""
    # By the file's path from that folder, or by a kubeconfig's name.
    pems: Dict[str, str] = field(default_factory=dict, repr=False)
    # Those whose key is beside them, or embedded with them.
    with_keys: List[str] = field(default_factory=list)
    # The one in root's own kubeconfig.
    roots_client: str = field(default="", repr=False)


@dataclass(frozen=True)
class Facts:
    hostname: str
    is_root: bool = True
    has_systemd: bool = True
    # ID and ID_LIKE of /etc/os-release.
    distributions: List[str] = field(default_factory=list)
    machine: str = "x86_64"
    glibc: List[int] = field(default_factory=list)
    cgroup_version: int = 2
    # Not read on a host that is a node.
    kernel: Kernel = field(default_factory=Kernel)
    # Now, or after the next boot.
    selinux_enforces: bool = False
    # The resolv.conf files that would serve its pods, best first.
    resolvers: List[str] = field(default_factory=list)
    cpus: int = 2
    memory_mib: int = 2048
    # By the eviction signal that is about each.
    disks: Dict[str, Disk] = field(default_factory=dict)
    clock: float = 0.0
    addresses: List[str] = field(default_factory=list)
    default_address: str = ""
    commands: List[str] = field(default_factory=list)
    # The interface of each of its own addresses, which has its prefix length.
    links: Dict[str, str] = field(default_factory=dict)
    # The service for each address that it is set up to hold with others. None of those counts as its own.
    virtual_addresses: Dict[str, Unit] = field(default_factory=dict)
    # Those of them that it has at this moment.
    held_addresses: List[str] = field(default_factory=list)
    firewalls: List[str] = field(default_factory=list)
    busy_ports: List[int] = field(default_factory=list)
    # Why the address that the cluster publishes cannot be reached; empty when it can.
    api_trouble: str = ""
    programs: Dict[str, Program] = field(default_factory=dict)
    # The version of a containerd that somebody else installed, which a join keeps.
    foreign_containerd: Optional[Version] = None
    staged: List[Version] = field(default_factory=list)
    kubespray: bool = False
    kubelet_active: bool = False
    # The kubelet's flags, without values, by the place that sets them.
    kubelet_flags: Dict[str, List[str]] = field(default_factory=dict)
    # The text of its config.yaml.
    kubelet_config: str = ""
    has_kubeconfig: bool = False
    # Whether the kubelet has a certificate of its own, as it has once `kubeadm init` or `join` is through.
    has_own_certificate: bool = False
    ca_certificate: str = ""
    client_certificate: str = ""
    # Where the kubelet reaches the cluster.
    kubelet_server: str = ""
    # The same for its administrator's kubeconfigs, by their paths.
    admin_servers: Dict[str, str] = field(default_factory=dict)
    # The version of each control-plane component whose manifest is here.
    components: Dict[str, Optional[Version]] = field(default_factory=dict)
    pki: Pki = field(default_factory=Pki)
    has_etcd_data: bool = False
    switching: bool = False
    control_plane_upgrade: str = ""
    building: str = ""
    runtime_endpoint: str = ""
    containerd: Optional[Program] = None
    # containerd, runc, cni and crictl. On a node, only containerd and those that are set or that we may have to change.
    runtime: Dict[str, Program] = field(default_factory=dict)
    # The proxy's variables in Environment= of containerd's unit, in upper case.
    containerd_proxy: Dict[str, str] = field(default_factory=dict, repr=False)
    # Whether config.toml was written after the host joined.
    containerd_config_is_newer: bool = False
    # By path, the folders between which containerd's data may move. Empty where containerd_storage_dir was never set.
    storage: Dict[str, Folder] = field(default_factory=dict)
    units: Dict[str, Unit] = field(default_factory=dict)
    sysctls: Dict[str, str] = field(default_factory=dict)
    swap_is_on: bool = False
    swap_in_fstab: bool = False
    # None where the kernel runs without SELinux.
    selinux_switch: Optional[str] = None
    selinux_config: str = ""
    files: Files = field(default_factory=Files)
    fingerprint: str = ""
    # Whether `public` has taken texts out.
    withholds_texts: bool = False

    # Read only on a host that is not a node.
    foreign_config: Optional[ForeignConfig] = None
    # Empty until the target's kubeadm is staged. Also read for a switch to another release.
    pause_tag: str = ""
    # The packages that apt holds. Also read for a switch.
    holds: List[str] = field(default_factory=list)

    # Read only for a switch.
    running_kubelet: Optional[Version] = None
    kubelet_log: str = ""
    packaging_files: List[str] = field(default_factory=list)

    # Read only for the control plane's upgrade, and not while files are lost: the version that kubeadm last recorded.
    configured_version: Optional[Version] = None

    # Read only for the status report.
    status: Dict[str, Any] = field(default_factory=dict)

    def public(self) -> Facts:
        """Without any text that could hold a secret, so that a task may return it."""
        state = replace(self.files.state, previous=None, kubelet=None, placed=dict.fromkeys(self.files.state.placed))
        state.containerd_settings = None
        empty = {path: "" for path, text in self.files.texts.items() if not text}
        return replace(
            self,
            files=replace(self.files, state=state, texts=empty),
            withholds_texts=empty != self.files.texts,
            kubelet_config="",
            pki=Pki(),
            foreign_config=None,
            containerd_proxy={},
            kubelet_log="",
        )
