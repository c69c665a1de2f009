"""Looks at a host, and changes nothing."""

from __future__ import annotations

import base64
import json
import os
import platform
import re
import socket
import time
from pathlib import Path
from urllib.parse import urlsplit

from ..node.disks import disk_of
from ..node.eviction import IMAGE_DISK, NODE_DISK
from ..release.versions import Version
from . import files, kubelet, paths, selinux
from .control_plane.manifests import component_versions
from .facts import Facts, Kernel
from .kernel import read_kernel
from .packages.programs import find_programs
from .resolver import usable_resolvers
from .runtime_programs import containerd_version
from .shell import Shell, which
from .state import INIT_FINISHING, INIT_STARTING, JOINING_CONTROL_PLANE, RESETTING, State

_COMMANDS = ("conntrack", "ethtool", "ip", "iptables", "modprobe", "mount")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n?", re.DOTALL)


def survey(shell: Shell, api_server: str) -> Facts:
    if os.geteuid() != 0:
        return Facts(socket.gethostname(), is_root=False)
    state, kubeconfig = State.read(), files.read(paths.KUBELET_KUBECONFIG)
    addresses, default_address = _addresses(shell)
    staged = (Version.parse_or_none(program.parent.name) for program in paths.RELEASES.glob("*/kubeadm"))
    return Facts(
        hostname=socket.gethostname(),
        has_systemd=Path("/run/systemd/system").is_dir(),
        distributions=_distributions(),
        machine=os.uname().machine,
        glibc=[int(part) for part in re.findall(r"[0-9]+", platform.libc_ver()[1])],
        cgroup_version=2 if Path("/sys/fs/cgroup/cgroup.controllers").exists() else 1,
        kernel=Kernel() if kubeconfig and not state.building else read_kernel(shell),
        selinux_enforces=selinux.enforces_now() or selinux.enforces_at_boot(),
        resolvers=usable_resolvers(),
        cpus=len(os.sched_getaffinity(0)),
        memory_mib=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20,
        disks={NODE_DISK: disk_of(paths.KUBELET), IMAGE_DISK: disk_of(paths.CONTAINERD_DATA)},
        addresses=addresses,
        default_address=default_address,
        commands=[command for command in _COMMANDS if which(command)],
        firewalls=_firewalls(shell),
        busy_ports=_listening_ports(),
        api_trouble=_connection_trouble(api_server) if api_server else "",
        programs=find_programs(shell),
        foreign_containerd=None if "containerd" in state.archives else containerd_version(shell),
        staged=[version for version in staged if version],
        kubespray=all(sign.exists() for sign in paths.KUBESPRAY_SIGNS),
        kubelet_active=shell.unit("kubelet", "ActiveState")["ActiveState"] in ("active", "activating"),
        kubelet_flags=kubelet.flags(shell),
        kubelet_config=files.read(paths.KUBELET_CONFIG) or "",
        has_kubeconfig=bool(kubeconfig),
        has_own_certificate=_has_own_certificate(),
        ca_certificate=_ca_certificate(kubeconfig),
        kubelet_server=kubelet.scalar(kubeconfig, "server"),
        client_certificate=client_certificate(),
        components=component_versions(),
        has_etcd_data=(paths.ETCD_DATA / "member").exists(),
        switching=state.switching,
        control_plane_upgrade=state.control_plane_upgrade,
        building=state.building,
        clock=time.time(),
    )


def init_is_unfinished(building: str, has_own_certificate: bool) -> bool:
    """An operator may have finished by hand what we began, and then our note no longer counts."""
    return building == INIT_FINISHING or (building == INIT_STARTING and not has_own_certificate)


def has_unfinished_init(state: State) -> bool:
    return init_is_unfinished(state.building, _has_own_certificate())


def is_finished_control_plane() -> bool:
    if not os.access(paths.ADMIN_KUBECONFIG, os.R_OK) or not paths.KUBELET_KUBECONFIG.exists():
        return False
    state = State.read()
    return not has_unfinished_init(state) and state.building not in (JOINING_CONTROL_PLANE, RESETTING)


def client_certificate() -> str:
    return certificates_in_kubeconfig(files.read(paths.KUBELET_KUBECONFIG), "client-certificate")


def _ca_certificate(kubeconfig: str | None) -> str:
    """A host that has lost its kubelet.conf may still hold a cluster's control plane, or its volumes."""
    if kubeconfig:
        return certificates_in_kubeconfig(kubeconfig, "certificate-authority")
    return certificates_in(files.read(paths.PKI / "ca.crt"))


def _has_own_certificate() -> bool:
    return bool(kubelet.scalar(files.read(paths.KUBELET_KUBECONFIG), "client-certificate"))


def certificates_in_kubeconfig(kubeconfig: str | None, key: str) -> str:
    path = kubelet.scalar(kubeconfig, key)
    try:
        embedded = base64.b64decode(kubelet.scalar(kubeconfig, f"{key}-data")).decode()
    except ValueError:
        embedded = ""
    return certificates_in(files.read(paths.KUBERNETES / path) if path else embedded)


def certificates_in(pem: str | None) -> str:
    """Only the certificates: the kubelet keeps its private key in the same file."""
    return "".join(_CERTIFICATE.findall(pem or ""))


def _distributions() -> list[str]:
    lines = re.findall(r"^ID(?:_LIKE)?=(.*)", files.read(Path("/etc/os-release")) or "", re.MULTILINE)
    return re.findall(r"[\w.-]+", " ".join(lines))


def _addresses(shell: Shell) -> tuple[list[str], str]:
    """Every address, and the one on the default route's interface, IPv4 first."""
    links = json.loads(shell.attempt("ip", "-json", "address", "show").stdout or "[]")
    found = sorted(
        (
            (info["family"], link["ifname"], info["local"])
            for link in links
            for info in link.get("addr_info", [])
            if info.get("scope") == "global"
        ),
        key=lambda entry: entry[0],
    )
    routes = [
        route
        for family in ("-4", "-6")
        for route in json.loads(shell.attempt("ip", "-json", family, "route", "show", "default").stdout or "[]")
    ]
    addresses = [address for family, link, address in found]
    routed = [
        route.get("prefsrc", address) for route in routes for family, link, address in found if link == route.get("dev")
    ]
    return addresses, next(iter(routed), addresses[0] if len(addresses) == 1 else "")


def _firewalls(shell: Shell) -> list[str]:
    active = {
        "firewalld": shell.unit("firewalld", "ActiveState")["ActiveState"] == "active",
        "ufw": "\nENABLED=yes" in (files.read(Path("/etc/ufw/ufw.conf")) or ""),
    }
    return [name for name, is_active in active.items() if is_active]


def _listening_ports() -> list[int]:
    table = "".join(files.read(Path("/proc/net", name)) or "" for name in ("tcp", "tcp6"))
    return sorted({int(port, 16) for port in re.findall(r":([0-9A-F]{4}) 0+:0000 0A ", table)})


def _connection_trouble(url: str) -> str:
    address = urlsplit(url)
    try:
        socket.create_connection((address.hostname, address.port or 443), timeout=5).close()
    except OSError as error:
        return error.strerror or str(error)
    return ""
