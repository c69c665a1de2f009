"""What one look at a host finds, and what is decided from it."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Dict, List, Optional

from ..node.disks import Disk
from ..release.versions import Version

APT, DNF, BINARY = "apt", "dnf", "binary"

# What it takes to make the host a working node.
NOTHING = "nothing"
JOIN = "join"
REGISTER = "register"
RENEW = "renew"
START = "start"
# It is a node, but its join was cut short before the token was deleted.
FINISH = "finish"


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
    # The version of each control-plane component whose manifest is here.
    components: Dict[str, Optional[Version]] = field(default_factory=dict)
    has_etcd_data: bool = False
    switching: bool = False
    control_plane_upgrade: str = ""
    building: str = ""


@dataclass(frozen=True)
class Credentials:
    """What the host's certificates say. They are read on the controller, which has a library for it."""

    node_name: str = ""
    usable: bool = False
    from_this_cluster: bool = False


@dataclass(frozen=True)
class Host:
    """The decisions about a host, which roles know as kube_host."""

    node_name: str
    address: str = ""
    os: str = "linux"
    architecture: str = "amd64"
    family: str = ""
    glibc: List[int] = field(default_factory=list)
    joined: bool = False
    needs_join: bool = False
    step: str = NOTHING
    has_valid_certificate: bool = False
    version: Optional[Version] = None
    target_version: Optional[Version] = None
    method: str = BINARY
    needs_roll: bool = False
    route: List[Version] = field(default_factory=list)
    needs_control_plane_upgrade: bool = False
    upgrade_interrupted: bool = False
    init_interrupted: bool = False
    missing_packages: List[str] = field(default_factory=list)
    # The resolv.conf that its kubelet needs in place of the cluster's, if that one would not do.
    resolver: str = ""
    changes: List[str] = field(default_factory=list)
    labels: Dict[str, str] = field(default_factory=dict)
    taints: Optional[List[str]] = None
