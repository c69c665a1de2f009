"""What a Linux node should have: the programs around Kubernetes, and the text of each file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.linux import paths, system
from ...module_utils.linux.facts import BINARY
from ...module_utils.linux.kubeadm import PAUSE_TAG
from ...module_utils.release.versions import Version
from .programs import containerd
from .programs.packages import Release, releases
from .site import Site
from .situation import Situation

HEADER = "# Written by mixedfleet.kubeadm.\n"
# For each family, the folder of extra CAs and the command that reads it.
TRUST_STORES = {
    "debian": ("/usr/local/share/ca-certificates", "update-ca-certificates"),
    "rhel": ("/etc/pki/ca-trust/source/anchors", "update-ca-trust"),
}
_MODULES_FILE = Path("/etc/modules-load.d/mixedfleet.conf")
# This name sorts after 99-sysctl.conf, in which hardening guides turn forwarding off.
_SYSCTLS_FILE = Path("/etc/sysctl.d/99-zz-mixedfleet.conf")
_PROXY_FILE = paths.CONTAINERD_CONFIG.with_name("proxy.env")
_PROXY_DROP_IN = paths.UNITS / "containerd.service.d/mixedfleet-proxy.conf"
_NEEDED_CNI_PLUGINS = ("bridge", "host-local", "loopback", "portmap")


@dataclass(frozen=True)
class File:
    path: Path
    text: str
    mode: int = 0o644
    restarts_containerd: bool = False


def unit_file(name: str) -> Path:
    return paths.UNITS / f"{name}.service"


# A reading holds the text of every file that matches one of these, so each that `files` can give must.
PATTERNS = (
    *map(str, (_MODULES_FILE, _SYSCTLS_FILE, _PROXY_FILE, _PROXY_DROP_IN, paths.CONTAINERD_CONFIG)),
    *(str(unit_file(name)) for name in ("kubelet", "containerd")),
    *(f"{folder}/mixedfleet-*.crt" for folder, update in TRUST_STORES.values()),
    f"{paths.REGISTRY_HOSTS}/*/hosts.toml",
)


def missing_releases(situation: Situation) -> list[Release]:
    """A program that somebody else installed stays as it is."""
    site, facts = situation.site, situation.facts
    present = {
        "containerd": bool(facts.containerd),
        "cni": all(situation.has(paths.CNI_PROGRAMS / plugin) for plugin in _NEEDED_CNI_PLUGINS),
    }
    return [
        release
        for release in releases(site.settings, site.mirrors, situation.host.architecture, tuple(facts.glibc))
        if site.uses_containerd or release.name not in ("containerd", "runc")
        if not present.get(release.name, release.name in facts.commands)
        or situation.state.archives.get(release.name) not in (None, release.download.path)
    ]


def containerd_version(situation: Situation) -> Version:
    return situation.facts.foreign_containerd or situation.site.settings.containerd_version


def sysctls(site: Site) -> list[str]:
    """Those that must be 1."""
    has_ipv6 = any(":" in subnet for subnet in site.subnets)
    return [*system.SYSCTLS_FOR_IPV4, *(system.SYSCTLS_FOR_IPV6 if has_ipv6 else ())]


def files(situation: Situation) -> Iterator[File]:
    site, facts = situation.site, situation.facts
    kubelet = facts.programs.get("kubelet")
    if (not kubelet or kubelet.method == BINARY) and _unit_is_ours(situation, "kubelet"):
        yield File(unit_file("kubelet"), _kubelet_unit(kubelet.path if kubelet else f"{paths.PROGRAMS}/kubelet"))
    for thumbprint, pem in site.authorities.items():
        folder = TRUST_STORES[situation.host.family][0]
        yield File(Path(folder, f"mixedfleet-{thumbprint}.crt"), pem, restarts_containerd=True)
    yield File(_MODULES_FILE, HEADER + "".join(f"{name}\n" for name in system.MODULES))
    yield File(_SYSCTLS_FILE, HEADER + "".join(f"{name} = 1\n" for name in sysctls(site)))
    if site.settings.preinstall_selinux_state == "permissive" and facts.selinux_config:
        yield File(paths.SELINUX_CONFIG, system.SELINUX_ENFORCING.sub("SELINUX=permissive", facts.selinux_config))
    if site.uses_containerd:
        yield from (File(*file, restarts_containerd=True) for file in _containerd_files(situation))


def _containerd_files(situation: Situation) -> Iterator[tuple[Path, str, int]]:
    site, facts = situation.site, situation.facts
    if _unit_is_ours(situation, "containerd"):
        program = facts.containerd.path if facts.containerd else f"{paths.PROGRAMS}/containerd"
        yield unit_file("containerd"), _containerd_unit(program), 0o644
    present = situation.text_of(paths.CONTAINERD_CONFIG) or ""
    if str(paths.CONTAINERD_CONFIG) in situation.state.placed or not containerd.is_kept(present, site):
        registry = site.registries.registry_table(str(paths.REGISTRY_HOSTS)) if site.registries.are_set else {}
        extra = {**containerd.data_folders(present), **site.settings.containerd_extra_config}
        pause = f"{site.image_repository or 'registry.k8s.io'}/pause:{facts.pause_tag or PAUSE_TAG}"
        text = containerd.config_text(containerd_version(situation), pause, site.uses_systemd_cgroups, extra, registry)
        # Registry passwords may be among the settings.
        yield paths.CONTAINERD_CONFIG, HEADER + text, 0o600
    for folder, text in site.registries.hosts_files().items():
        # Every containerd for Linux knows a port after a colon, and only newer ones the other spelling.
        yield paths.REGISTRY_HOSTS / re.sub(r"_([0-9]+)_$", r":\1", folder) / "hosts.toml", text, 0o600
    if site.proxy_environment or str(_PROXY_FILE) in situation.state.placed:
        # A file of its own, since any user can read a unit's Environment= with `systemctl show`.
        lines = (f"{name}={json.dumps(value)}\n" for name, value in site.proxy_environment.items())
        yield _PROXY_FILE, HEADER + "".join(lines), 0o600
        yield _PROXY_DROP_IN, f"{HEADER}[Service]\nEnvironmentFile={_PROXY_FILE}\n", 0o644


def _unit_is_ours(situation: Situation, name: str) -> bool:
    return str(unit_file(name)) in situation.state.placed or situation.unit(name).load == "not-found"


def _containerd_unit(program: str) -> str:
    return f"""{HEADER}[Unit]
Description=containerd container runtime
After=network.target dbus.service

[Service]
ExecStart={program}
Type=notify
Delegate=yes
KillMode=process
Restart=always
RestartSec=5
LimitNPROC=infinity
LimitCORE=infinity
TasksMax=infinity
OOMScoreAdjust=-999

[Install]
WantedBy=multi-user.target
"""


def _kubelet_unit(program: str) -> str:
    return f"""{HEADER}[Unit]
Description=kubelet: The Kubernetes Node Agent
Wants=network-online.target
After=network-online.target containerd.service
StartLimitIntervalSec=0

[Service]
EnvironmentFile=-{paths.KUBELET_FLAGS}
# Flags of your own go in KUBELET_EXTRA_ARGS, in either of these files.
EnvironmentFile=-/etc/default/kubelet
EnvironmentFile=-/etc/sysconfig/kubelet
ExecStart={program} --config={paths.KUBELET_CONFIG} \\
    --bootstrap-kubeconfig={paths.BOOTSTRAP_KUBECONFIG} --kubeconfig={paths.KUBELET_KUBECONFIG} \\
    $KUBELET_KUBEADM_ARGS $KUBELET_EXTRA_ARGS
Restart=always
RestartSec=5

[Install]
WantedBy=multi-user.target
"""
