"""Looks at a host, and changes nothing."""

from __future__ import annotations

import hashlib
import json
import os
import platform
import re
import socket
import time
from dataclasses import replace
from pathlib import Path
from typing import Collection, Iterable, Mapping
from urllib.parse import urlsplit

from ..cluster.endpoint import servers_in
from ..node.disks import disk_of
from ..node.eviction import IMAGE_DISK, NODE_DISK
from ..records import dump
from ..release.versions import Version
from . import files, kubelet, paths, system, virtual_address
from .certificates import certificates_in, certificates_in_kubeconfig, client_certificate, read_pki
from .control_plane.local_api import configured_version
from .control_plane.manifests import component_versions
from .data_disk import present_root, read_folder
from .facts import APT, Facts, Files, ForeignConfig, Query, Unit
from .kubeadm import pause_tag
from .packages.managers import MANAGERS
from .packages.programs import find_programs, find_runtime
from .shell import Shell, which
from .state import State

_COMMANDS = ("conntrack", "ethtool", "ip", "iptables", "modprobe", "mount", "runc", "crictl", "curl", "keepalived")
_UNITS = ("kubelet", "containerd", "swap.target", "firewalld")
_UNIT_PROPERTIES = ("LoadState", "UnitFileState", "ActiveState", "KillMode")


def survey(shell: Shell, query: Query) -> Facts:
    if os.geteuid() != 0:
        return Facts(socket.gethostname(), is_root=False)
    found = _usual_facts(shell, query)
    is_new = not found.has_kubeconfig or bool(found.building)
    if is_new:
        found = replace(
            found,
            kernel=system.read_kernel(shell),
            foreign_config=foreign_config(shell) if foreign_text(found.files.state) else None,
        )
    if (is_new or query.for_switch) and query.target in found.staged:
        found = replace(found, pause_tag=pause_tag(shell, str(query.target)))
    methods = {program.method for program in found.programs.values()}
    if APT in methods and (is_new or query.for_switch):
        found = replace(found, holds=shell.run("apt-mark", "showhold").split())
    if query.for_switch:
        packaging = [str(path) for name in MANAGERS if name in methods for path in MANAGERS[name].configuration()]
        running, log = kubelet.running_version(shell), kubelet.log(shell)
        found = replace(found, running_kubelet=running, kubelet_log=log, packaging_files=packaging)
    if query.for_control_plane and not found.files.lost:
        found = replace(found, configured_version=configured_version())
    return found


def read_files(query: Query) -> Files:
    state = State.read()
    wanted = [*_matching(query.texts), *(Path(path) for path, text in state.placed.items() if text is not None)]
    if state.control_plane and state.control_plane.patches_dir:
        wanted += Path(state.control_plane.patches_dir).glob("*")
    for folder in state.kubelet.patch_folders if state.kubelet else ():
        wanted += Path(folder).glob("*")
    if query.for_switch:
        wanted += map(Path, state.previous.files if state.previous else ())
        wanted += [path for manager in MANAGERS.values() for path in manager.configuration()]
    return Files(
        state=state,
        texts={str(path): files.read(path) or "" for path in wanted if path.is_file()},
        present=list(map(str, _matching(query.present))),
        certificates=_certificate_files(),
        lost=_lost_files() if state.control_plane_upgrade else [],
    )


def fingerprint(found: Files) -> str:
    return hashlib.sha256(json.dumps(dump(found), sort_keys=True).encode()).hexdigest()


def foreign_text(state: State) -> str:
    return "" if str(paths.CONTAINERD_CONFIG) in state.placed else files.read(paths.CONTAINERD_CONFIG) or ""


def foreign_config(shell: Shell) -> ForeignConfig:
    has_drop_ins = any(paths.CONTAINERD_CONFIG.parent.glob("conf.d/*.toml"))
    printed = shell.attempt("containerd", "config", "default").stdout
    return ForeignConfig(foreign_text(State.read()), printed, has_drop_ins)


def _usual_facts(shell: Shell, query: Query) -> Facts:
    # These come first, so that whatever another run changes during the rest of the reading outdates it.
    stored = read_files(query)
    state, kubeconfig = stored.state, files.read(paths.KUBELET_KUBECONFIG)
    ours = [name for name, archive in state.archives.items() if not archive or not kubeconfig or state.building]
    runtime = find_runtime(shell, sorted({"containerd", *query.runtime, *state.pins, *ours}), query.runtime)
    containerd = runtime.get("containerd")
    shown = {name: shell.unit(name, *_UNIT_PROPERTIES, "Environment") for name in _UNITS}
    units = {name: Unit(*map(found.__getitem__, _UNIT_PROPERTIES)) for name, found in shown.items()}
    switch, selinux_config = files.read(paths.SELINUX_SWITCH), files.read(paths.SELINUX_CONFIG) or ""
    fstab = files.read(paths.FSTAB) or ""
    root, storage = present_root(), list(filter(None, (query.storage_dir, *state.storage)))
    storage += [str(root), str(paths.CONTAINERD_DATA)] if storage else []
    shared = {each: shell.unit(virtual_address.name(each), *_UNIT_PROPERTIES) for each in virtual_address.configured()}
    links, default_address = _addresses(shell, shared)
    staged = (Version.parse_or_none(program.parent.name) for program in paths.RELEASES.glob("*/kubeadm"))
    return Facts(
        hostname=socket.gethostname(),
        has_systemd=Path("/run/systemd/system").is_dir(),
        distributions=_distributions(),
        machine=os.uname().machine,
        glibc=[int(part) for part in re.findall(r"[0-9]+", platform.libc_ver()[1])],
        cgroup_version=2 if Path("/sys/fs/cgroup/cgroup.controllers").exists() else 1,
        selinux_enforces=system.selinux_enforces(switch, selinux_config),
        selinux_switch=switch,
        selinux_config=selinux_config,
        sysctls=system.read_sysctls(),
        swap_is_on=len((files.read(Path("/proc/swaps")) or "").splitlines()) > 1,
        swap_in_fstab=system.fstab_without_swap(fstab) != fstab,
        resolvers=system.usable_resolvers(),
        cpus=len(os.sched_getaffinity(0)),
        memory_mib=os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20,
        disks={NODE_DISK: disk_of(paths.KUBELET), IMAGE_DISK: disk_of(Path(query.storage_dir or root))},
        storage={path: read_folder(Path(path)) for path in storage},
        addresses=[address.partition("/")[0] for address in links],
        links=links,
        virtual_addresses={each: Unit(*map(unit.__getitem__, _UNIT_PROPERTIES)) for each, unit in shared.items()},
        held_addresses=[each for each in shared if virtual_address.is_local(shell, each)],
        default_address=default_address,
        commands=[command for command in _COMMANDS if which(command)],
        firewalls=_firewalls(units),
        busy_ports=_listening_ports(),
        api_trouble=_connection_trouble(query.api_server) if query.api_server else "",
        programs=find_programs(shell),
        containerd=containerd,
        runtime=runtime,
        containerd_proxy=_proxy_variables(shown["containerd"]["Environment"]),
        containerd_config_is_newer=_written(paths.CONTAINERD_CONFIG) > _written(paths.PKI / "ca.crt"),
        foreign_containerd=containerd.version if containerd and "containerd" not in state.archives else None,
        staged=[version for version in staged if version],
        kubespray=all(sign.exists() for sign in paths.KUBESPRAY_SIGNS),
        units=units,
        runtime_endpoint=kubelet.runtime_endpoint(),
        kubelet_active=units["kubelet"].activity in ("active", "activating"),
        kubelet_flags=kubelet.flags(shell),
        kubelet_config=files.read(paths.KUBELET_CONFIG) or "",
        has_kubeconfig=bool(kubeconfig),
        has_own_certificate=kubelet.has_own_certificate(),
        ca_certificate=_ca_certificate(kubeconfig),
        kubelet_server=kubelet.scalar(kubeconfig, "server"),
        admin_servers=_admin_servers(),
        client_certificate=client_certificate(),
        components=component_versions(),
        pki=read_pki(),
        has_etcd_data=(paths.ETCD_DATA / "member").exists(),
        switching=state.switching,
        control_plane_upgrade=state.control_plane_upgrade,
        building=state.building,
        files=stored,
        fingerprint=fingerprint(stored),
        clock=time.time(),
    )


def _proxy_variables(environment: str) -> dict[str, str]:
    """systemd quotes an assignment that holds a space or the like."""
    words = (quoted or bare for quoted, bare in re.findall(r'"((?:[^"\\]|\\.)*)"|(\S+)', environment))
    pairs = sorted((word.partition("=")[::2] for word in words), reverse=True)
    return {name.upper(): re.sub(r"\\(.)", r"\1", value) for name, value in pairs if name.upper().endswith("_PROXY")}


def _written(path: Path) -> float:
    return path.stat().st_mtime if path.exists() else 0


def _matching(patterns: Iterable[str]) -> list[Path]:
    return sorted({path for pattern in patterns for path in Path("/").glob(pattern.lstrip("/"))})


def _certificate_files() -> list[str]:
    """The cluster may keep them elsewhere than in pki. A folder that others may share is left out."""
    authority = Path(kubelet.scalar(files.read(paths.KUBELET_CONFIG), "clientCAFile") or paths.PKI / "ca.crt")
    folders = {paths.PKI, *([authority.parent] if paths.KUBERNETES in authority.parent.parents else [])}
    return sorted({str(path) for folder in folders for path in folder.rglob("*") if not path.is_dir()})


def _lost_files() -> list[str]:
    saved = (path for path in paths.BEFORE_UPGRADE.rglob("*") if path.is_file() and path.stat().st_size)
    names = (path.relative_to(paths.BEFORE_UPGRADE) for path in saved)
    return sorted(str(name) for name in names if not files.read(paths.KUBERNETES / name))


def _ca_certificate(kubeconfig: str | None) -> str:
    """A host that has lost its kubelet.conf may still hold a cluster's control plane, or its volumes."""
    if kubeconfig:
        return certificates_in_kubeconfig(kubeconfig, "certificate-authority")
    return certificates_in(files.read(paths.PKI / "ca.crt"))


def _distributions() -> list[str]:
    lines = re.findall(r"^ID(?:_LIKE)?=(.*)", files.read(Path("/etc/os-release")) or "", re.MULTILINE)
    return re.findall(r"[\w.-]+", " ".join(lines))


def _admin_servers() -> dict[str, str]:
    """A kubeconfig of several clusters is the operator's own."""
    kubeconfigs = (paths.ADMIN_KUBECONFIG, paths.KUBERNETES / "super-admin.conf", paths.ROOTS_KUBECONFIG)
    found = {str(path): servers_in(files.read(path)) for path in kubeconfigs if os.path.isfile(path)}
    return {path: servers[0] for path, servers in found.items() if len(servers) == 1}


def _addresses(shell: Shell, shared: Collection[str]) -> tuple[dict[str, str], str]:
    """The interface of each address of its own, and the one on the default route's interface, IPv4 first."""
    links = json.loads(shell.attempt("ip", "-json", "address", "show").stdout or "[]")
    found = sorted(
        (
            (info["family"], link["ifname"], f"{info['local']}/{info['prefixlen']}")
            for link in links
            for info in link.get("addr_info", [])
            if info.get("scope") == "global" and info["local"] not in shared
        ),
        key=lambda entry: entry[0],
    )
    routes = [
        route
        for family in ("-4", "-6")
        for route in json.loads(shell.attempt("ip", "-json", family, "route", "show", "default").stdout or "[]")
    ]
    own = {address: link for family, link, address in found}
    routed = [route.get("prefsrc", address) for route in routes for address in own if own[address] == route.get("dev")]
    return own, next(iter(routed or (own if len(own) == 1 else ())), "").partition("/")[0]


def _firewalls(units: Mapping[str, Unit]) -> list[str]:
    active = {
        "firewalld": units["firewalld"].activity == "active",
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
