"""Takes a host out of Kubernetes, and removes what this collection put on it."""

from __future__ import annotations

import re
from contextlib import suppress
from pathlib import Path

from ..runtime.containerd import DATA_ENTRY
from . import files, host_files, paths, selinux
from .cleaning import has_been_a_node, leave_cluster, release_volumes
from .job import Job
from .preparation import FSTAB
from .shell import Shell, which
from .state import RESETTING, State

_FLANNEL_FILES = (Path("/etc/cni/net.d/10-flannel.conflist"), paths.CNI_PROGRAMS / "flannel")
_OUR_CHAIN = re.compile(r"^(:|-A )(KUBE|FLANNEL|CNI)-| -[jg] (KUBE|FLANNEL|CNI)-")
_FOLDERS_WE_MAY_HAVE_MADE = (
    *("/opt/cni/bin", "/opt/cni", "/opt/containerd/bin", "/opt/containerd/lib", "/opt/containerd"),
    *("/etc/cni/net.d", "/etc/cni", "/etc/containerd", "/etc/systemd/system/containerd.service.d"),
)


def without_cluster_rules(rules: str) -> str:
    """iptables-save's output, less the chains of kube-proxy, the kubelet and the CNI plugins, and jumps to them."""
    return "".join(line for line in rules.splitlines(keepends=True) if not _OUR_CHAIN.search(line))


def reset(job: Job, state: State) -> list[str]:
    is_node = has_been_a_node() or bool(state.building)
    has_ours = paths.STATE_FOLDER.exists() or paths.OURS.exists()
    changes = ["leave the cluster"] * is_node + ["remove what this collection installed"] * has_ours
    if job.check_mode or not changes:
        return changes
    release_volumes(job.shell)
    # Without the note, a run killed here could leave a host that looks as if it had never been a node.
    state.building = RESETTING
    state.save()
    leave_cluster(job, which("kubeadm"))
    _remove_rules(job.shell)
    logs = (Path("/var/log/pods"), Path("/var/log/containers"))
    for path in (*_FLANNEL_FILES, *logs, paths.KUBERNETES / "tmp", *paths.KUBERNETES.glob("patches/*-mixedfleet+*")):
        files.remove(path)
    _uninstall(job.shell, state)
    return changes


def _remove_rules(shell: Shell) -> None:
    shell.attempt("ip", "link", "delete", "kube-ipvs0")
    for family in ("ip", "ip6"):
        shell.attempt("nft", "delete", "table", family, "kube-proxy")
        rules = shell.attempt(f"{family}tables-save").stdout
        if without_cluster_rules(rules) != rules:
            shell.run(f"{family}tables-restore", data=without_cluster_rules(rules))


def _uninstall(shell: Shell, state: State) -> None:
    for name in ("kubelet", "containerd"):
        if str(paths.UNITS / f"{name}.service") in state.placed:
            shell.attempt("systemctl", "disable", "--now", name)
    _remove_runtime_data(state)
    _put_back(shell, state)
    shell.run("systemctl", "daemon-reload")
    if "containerd" in state.archives:
        for folder in _FOLDERS_WE_MAY_HAVE_MADE:
            with suppress(OSError):
                Path(folder).rmdir()
    elif any("containerd" in path for path in state.placed):
        shell.attempt("systemctl", "try-restart", "containerd")
    files.remove(paths.OURS)
    files.remove(paths.STATE_FOLDER)


def _remove_runtime_data(state: State) -> None:
    if "containerd" not in state.archives:
        return
    files.remove(paths.CONTAINERD_DATA)
    for folder in map(Path, host_files.data_folders(files.read(paths.CONTAINERD_CONFIG) or "").values()):
        for entry in list(folder.glob("*")) if folder.is_absolute() else ():
            if re.search(DATA_ENTRY, entry.name):
                files.remove(entry)


def _put_back(shell: Shell, state: State) -> None:
    for path, original in state.placed.items():
        if original is None:
            files.remove(Path(path))
        else:
            files.write(Path(path), original)
    for folder, update in host_files.TRUST_STORES.values():
        if any(path.startswith(folder) for path in state.placed):
            shell.run(update)
    if str(selinux.CONFIG) in state.placed and selinux.enforces_at_boot():
        shell.run("setenforce", "1")
    if FSTAB.exists():
        files.write(FSTAB, host_files.fstab_with_swap(files.read(FSTAB) or ""))
    if state.masked_swap:
        shell.run("systemctl", "unmask", "swap.target")
