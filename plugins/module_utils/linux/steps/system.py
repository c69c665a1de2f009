"""Steps on the kernel, the firewall's rules and services."""

from __future__ import annotations

import re
from typing import Sequence

from ...errors import Refusal
from .. import files, kubelet, paths, system
from ..shell import last_lines
from .host import Host

_OUR_CHAIN = re.compile(r"^(:|-A )(KUBE|FLANNEL|CNI)-| -[jg] (KUBE|FLANNEL|CNI)-")


def run(host: Host, command: Sequence[str]) -> None:
    host.shell.run(*command)


def sysctl(host: Host, name: str, value: str) -> None:
    system.sysctl_file(name).write_text(value)


def swap_at_boot(host: Host, is_on: bool) -> None:
    """Only the lines for swap are touched, and the file stays on the host: it may hold a share's password."""
    fstab = files.read(paths.FSTAB)
    if fstab:
        files.write(paths.FSTAB, system.fstab_with_swap(fstab) if is_on else system.fstab_without_swap(fstab))


def restart_containerd(host: Host) -> None:
    host.shell.run("systemctl", "daemon-reload")
    if not host.shell.attempt("systemctl", "restart", "containerd").ok:
        log = last_lines(kubelet.log(host.shell, "containerd"), 8)
        raise Refusal(f"containerd does not start. Check containerd_extra_config. Its log ends:\n{log}")


def remove_cluster_rules(host: Host, family: str) -> None:
    """Takes out the chains of kube-proxy, the kubelet and the CNI plugins, and jumps to them."""
    rules = host.shell.attempt(f"{family}tables-save").stdout
    kept = "".join(line for line in rules.splitlines(keepends=True) if not _OUR_CHAIN.search(line))
    if kept != rules:
        host.shell.run(f"{family}tables-restore", data=kept)
