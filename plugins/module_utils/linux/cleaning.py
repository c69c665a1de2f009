"""Undoes `kubeadm init` or `join`, for a reset or before another try."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Collection

from ..errors import Refusal
from ..names import CONTROL_PLANE_COMPONENTS
from . import files, kubelet, paths
from .control_plane.manifests import component_versions, manifest
from .job import Job
from .kubeadm import run_kubeadm
from .shell import Shell
from .state import DISPOSABLE, State

_LINKS = ("cni0", "flannel.4096", "flannel.1", "flannel-v6.4096", "flannel-v6.1")
_LEASES = (Path("/var/lib/cni"), Path("/run/flannel/subnet.env"))
_SIGNS_OF_A_NODE = (paths.KUBELET_KUBECONFIG, paths.BOOTSTRAP_KUBECONFIG, paths.KUBELET_CONFIG, paths.PKI / "ca.crt")
_KUBECONFIGS = ("admin", "super-admin", "controller-manager", "scheduler", "bootstrap-kubelet", "kubelet")


def has_been_a_node() -> bool:
    return any(path.exists() for path in _SIGNS_OF_A_NODE) or bool(component_versions())


def forget_pod_network(shell: Shell) -> None:
    """A node that registers anew may get another pod range, which the bridge and the leases would contradict."""
    for link in _LINKS:
        shell.attempt("ip", "link", "delete", link)
    for path in _LEASES:
        files.remove(path)


def release_volumes(shell: Shell) -> None:
    """Some releases of kubeadm go on to delete a folder when a volume in it would not unmount."""
    files.refuse_mounts_below([paths.KUBERNETES, paths.MANIFESTS, paths.PKI])
    shell.attempt("systemctl", "stop", "kubelet")
    for point in files.mounts_below(paths.KUBELET):
        shell.attempt("umount", point)
    files.refuse_mounts_below([paths.KUBELET])


def start_over(job: Job, state: State, kubeadm: object, supplied: Collection[str]) -> None:
    """Clears what an earlier init or join left, but never a control plane that may once have served."""
    if (component_versions() or manifest("etcd")) and state.building not in DISPOSABLE:
        raise Refusal("It holds a control plane, which only a reset deletes. Restore its kubelet.conf, or reset it.")
    leave_cluster(job, kubeadm, supplied)


def leave_cluster(job: Job, kubeadm: object, supplied: Collection[str] = ()) -> None:
    """The programs stay, and so do the `supplied` files."""
    shell, etcd = job.shell, manifest("etcd")
    etcd_data = Path(etcd.flag("data-dir") or paths.ETCD_DATA) / "member" if etcd else None
    socket, certificates = kubelet.runtime_endpoint() or job.site.cri_socket, _certificates()
    manifests = {path: files.read(path) for path in paths.MANIFESTS.glob("*") if str(path) in supplied}
    release_volumes(shell)
    if etcd_data:
        # Once now, while the manifest still says where it is, and again when etcd has stopped writing.
        files.remove(etcd_data)
    try:
        if kubeadm:
            _remove_pods(shell, kubeadm, socket)
    finally:
        for path, text in manifests.items():
            files.write(path, text, 0o600)
    kubeconfigs = (paths.KUBERNETES / f"{name}.conf" for name in _KUBECONFIGS)
    for path in [*certificates, *paths.KUBELET.glob("*"), *paths.MANIFESTS.glob("*"), *kubeconfigs]:
        if str(path) not in supplied and path.name != "lost+found":
            files.remove(path)
    if etcd_data:
        files.remove(etcd_data)
    forget_pod_network(shell)


def supplied_files(with_certificates: bool) -> list[str]:
    """What the operator put here for kubeadm to find, such as a CA of their own or kube-vip's manifest."""
    made = [f"{component}.yaml" for component in (*CONTROL_PLANE_COMPONENTS, "etcd")]
    manifests = [path for path in paths.MANIFESTS.glob("*") if path.name not in made and path.is_file()]
    return [str(path) for path in (*manifests, *(_certificates() if with_certificates else ()))]


def _certificates() -> list[Path]:
    """The cluster may keep them elsewhere than in pki. A folder that others may share is not emptied."""
    authority = Path(kubelet.scalar(files.read(paths.KUBELET_CONFIG), "clientCAFile") or paths.PKI / "ca.crt")
    folders = {paths.PKI, *([authority.parent] if paths.KUBERNETES in authority.parent.parents else [])}
    return [path for folder in folders for path in folder.rglob("*") if not path.is_dir()]


def _remove_pods(shell: Shell, kubeadm: object, socket: str) -> None:
    if socket == paths.CONTAINERD_SOCKET:
        shell.attempt("systemctl", "start", "containerd")
    # Only this phase: the others would wait for an API server that may be gone, and etcd's members are seen to apart.
    options = (f"--cri-socket={socket}", f"--cert-dir={paths.STATE_FOLDER / 'none'}")
    files.remove(paths.ADMIN_KUBECONFIG)
    for dummy in range(3):
        output = run_kubeadm(shell, kubeadm, "reset", "phase", "cleanup-node", *options)
        trouble = re.findall(r"Failed to remove containers.*", output)
        if not trouble or not Path(socket.partition("://")[2]).exists():
            return
    raise Refusal(f"The pods' containers cannot be removed. Restart the host, then run again. kubeadm: {trouble[0]}")
