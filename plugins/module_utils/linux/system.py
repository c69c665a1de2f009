"""The kernel, swap, SELinux and the resolver, as far as a node depends on them."""

from __future__ import annotations

import os
import re
from pathlib import Path

from . import files, paths
from .facts import Kernel
from .shell import Shell, which

MODULES = ("overlay", "br_netfilter")
SYSCTLS_FOR_IPV4 = ("net.ipv4.ip_forward", "net.bridge.bridge-nf-call-iptables")
SYSCTLS_FOR_IPV6 = ("net.ipv6.conf.all.forwarding", "net.bridge.bridge-nf-call-ip6tables")
SELINUX_ENFORCING = re.compile(r"^[ \t]*SELINUX=[\"']?enforcing\b[\"']?", re.MULTILINE | re.IGNORECASE)
_SWAP_MARK = "# Turned off by mixedfleet.kubeadm: "


def read_kernel(shell: Shell) -> Kernel:
    release = os.uname().release
    if not which("modprobe"):
        return Kernel(release)
    # For a module that is loaded or built in, it succeeds and prints nothing to run.
    tries = {name: shell.attempt("modprobe", "--dry-run", "--verbose", name) for name in MODULES}
    missing = [name for name, outcome in tries.items() if not outcome.ok]
    barred = [name for name, outcome in tries.items() if re.search(r"^install \S*(true|false)\b", outcome.stdout, re.M)]
    # Without the release, dnf would bring the modules of the newest kernel, which is not the one that runs.
    package = f"kernel-modules-extra-{release}"
    is_offered = missing == ["br_netfilter"] and shell.attempt("dnf", "repoquery", "--quiet", package).stdout.strip()
    return Kernel(release, missing, barred, package if is_offered else "")


def sysctl_file(name: str) -> Path:
    return Path("/proc/sys", *name.split("."))


def read_sysctls() -> dict[str, str]:
    return {name: (files.read(sysctl_file(name)) or "").strip() for name in (*SYSCTLS_FOR_IPV4, *SYSCTLS_FOR_IPV6)}


def fstab_without_swap(fstab: str) -> str:
    return re.sub(r"^(?=[ \t]*[^#\s]\S*[ \t]+\S+[ \t]+swap\b)", _SWAP_MARK, fstab, flags=re.MULTILINE)


def fstab_with_swap(fstab: str) -> str:
    return re.sub(f"^{re.escape(_SWAP_MARK)}", "", fstab, flags=re.MULTILINE)


def selinux_enforces(switch: str | None, config: str) -> bool:
    """Now, or after the next boot. There is no switch where the kernel runs without SELinux."""
    return switch == "1" or (switch is not None and bool(SELINUX_ENFORCING.search(config)))


def usable_resolvers() -> list[str]:
    """Best first. A pod cannot reach systemd-resolved's local server, and CoreDNS would forward to itself."""
    usual, resolved = paths.USUAL_RESOLVER, paths.RESOLVED_RESOLVER
    if not Path(resolved).exists():
        return [usual]
    is_local = re.search(r"^\s*nameserver\s+127\.0\.0\.5[34]\b", files.read(Path(usual)) or "", re.MULTILINE)
    return [resolved] if is_local else [resolved, usual]
