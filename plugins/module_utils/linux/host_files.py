"""The text of the files that make a bare host a node."""

from __future__ import annotations

import json
import re
from typing import Any, Mapping, Sequence

from ..merging import merged
from ..release.versions import Version
from ..runtime.containerd import cri_plugins, layout_for, sandbox_name
from ..runtime.toml import to_toml
from . import paths

HEADER = "# Written by mixedfleet.kubeadm.\n"
MODULES = ("overlay", "br_netfilter")
# For each family, the folder of extra CAs and the command that reads it.
TRUST_STORES = {
    "debian": ("/usr/local/share/ca-certificates", "update-ca-certificates"),
    "rhel": ("/etc/pki/ca-trust/source/anchors", "update-ca-trust"),
}
_SWAP_MARK = "# Turned off by mixedfleet.kubeadm: "


def sysctls(subnets: Sequence[str]) -> dict[str, str]:
    names = ["net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables"]
    if any(":" in subnet for subnet in subnets):
        names += ["net.ipv6.conf.all.forwarding", "net.bridge.bridge-nf-call-ip6tables"]
    return dict.fromkeys(names, "1")


def fstab_without_swap(fstab: str) -> str:
    return re.sub(r"^(?=[ \t]*[^#\s]\S*[ \t]+\S+[ \t]+swap\b)", _SWAP_MARK, fstab, flags=re.MULTILINE)


def fstab_with_swap(fstab: str) -> str:
    return re.sub(f"^{re.escape(_SWAP_MARK)}", "", fstab, flags=re.MULTILINE)


def containerd_config(
    version: Version, sandbox_image: str, systemd_cgroups: bool, extra: Mapping[str, Any], registry: Mapping[str, Any]
) -> str:
    runc = {"runtime_type": "io.containerd.runc.v2", "options": {"SystemdCgroup": systemd_cgroups}}
    runtime = {"containerd": {"runtimes": {"runc": runc}}}
    layout = layout_for(version, extra)
    plugins = cri_plugins(layout, sandbox_name(version, sandbox_image), runtime, registry)
    return HEADER + to_toml(merged({"version": layout, "plugins": plugins}, extra))


def serves_kubernetes(config: str, systemd_cgroups: bool) -> bool:
    """Whether somebody else's config.toml can stay. Docker's package, for one, turns CRI off."""
    if re.search(r"^\s*disabled_plugins\s*=\s*\[[^\]]*cri[\"']", config, re.MULTILINE):
        return False
    return bool(re.search(r"^\s*SystemdCgroup\s*=\s*true", config, re.MULTILINE)) == systemd_cgroups


def data_folders(config: str) -> dict[str, str]:
    """Where somebody else's config.toml keeps containerd's data, which a new one must not move."""
    top = re.split(r"^\s*\[", config, maxsplit=1, flags=re.MULTILINE)[0]
    return dict(re.findall(r"^\s*(root|state)\s*=\s*[\"']([^\"']+)", top, re.MULTILINE))


def environment_file(environment: Mapping[str, str]) -> str:
    """A file of its own, since any user can read a unit's Environment= with `systemctl show`."""
    return HEADER + "".join(f"{name}={json.dumps(value)}\n" for name, value in environment.items())


def containerd_unit(program: str) -> str:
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


def kubelet_unit(program: str) -> str:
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
