"""Steps on the kernel, the firewall's rules and services."""

from __future__ import annotations

import re
from typing import Sequence

from ...errors import Refusal
from ...waiting import wait_until
from .. import files, kubelet, paths, system
from ..shell import last_lines
from .host import Host

_OUR_CHAIN = re.compile(r"^(:|-A )(KUBE|FLANNEL|CNI)-| -[jg] (KUBE|FLANNEL|CNI)-")
_CRI_FAILED = re.compile(r"^io\.containerd\.(grpc\.v1 +cri|cri\.v1) .* error\s*$", re.MULTILINE)
_TASKS = ("ctr", "--namespace=k8s.io", "tasks")
_STOP_PATIENCE = 20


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
    """containerd also runs on when the plugins that serve the kubelet have refused their settings."""
    host.shell.run("systemctl", "daemon-reload")
    host.shell.attempt("systemctl", "reset-failed", "containerd")
    if not host.shell.attempt("systemctl", "restart", "containerd").ok:
        trouble = "does not start"
    elif _CRI_FAILED.search(host.shell.attempt("ctr", "plugins", "list").stdout):
        trouble = "starts, but serves no kubelet"
    else:
        return
    # Its usual lines repeat its settings.
    lines = kubelet.log(host.shell, "containerd", lines=200).splitlines()
    log = last_lines("\n".join(line for line in lines if not re.search(r"level=(info|debug|trace)", line)), 8)
    raise Refusal(f"containerd {trouble}. Check containerd_extra_config. Its log ends:\n{log}")


def stop_containers(host: Host) -> None:
    """Of the pods that a drain leaves. The kubelet starts them again."""
    host.shell.run("systemctl", "stop", "kubelet")

    def running() -> list[str]:
        return re.findall(r"^(\S+) +[0-9]+ +RUNNING", host.shell.attempt(*_TASKS, "list").stdout, re.MULTILINE)

    for signal in ("SIGTERM", "SIGKILL"):
        for task in running():
            host.shell.attempt(*_TASKS, "kill", f"--signal={signal}", task)
        wait_until(lambda: not running(), _STOP_PATIENCE)
    # A containerd that serves the kubelet now deletes them, which ends their shims.
    wait_until(lambda: not host.shell.attempt(*_TASKS, "list", "--quiet").stdout.strip(), 5)


def remove_cluster_rules(host: Host, family: str) -> None:
    """Takes out the chains of kube-proxy, the kubelet and the CNI plugins, and jumps to them."""
    rules = host.shell.attempt(f"{family}tables-save").stdout
    kept = "".join(line for line in rules.splitlines(keepends=True) if not _OUR_CHAIN.search(line))
    if kept != rules:
        host.shell.run(f"{family}tables-restore", data=kept)
