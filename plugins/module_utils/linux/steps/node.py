"""Steps with kubeadm, the kubelet and its pods."""

from __future__ import annotations

import re
import tempfile
from pathlib import Path
from typing import Any, Mapping, Sequence

from ...cluster.nodes import delete_pod, read_pods
from ...errors import Refusal, refuse_if_any
from ...waiting import wait_until
from .. import files, kubelet, paths
from ..certificates import client_certificate
from ..control_plane.local_api import local_client, restore_runtime_annotation
from ..kubeadm import run_kubeadm
from .host import Host

_RENEWAL_PATIENCE = 120
_TRIAL_PATIENCE = 60


def kubeadm(
    host: Host, program: str, arguments: Sequence[str], documents: Sequence[Mapping[str, Any]], receipt: str | None
) -> None:
    printed = run_kubeadm(host.shell, program, *arguments, documents=documents)
    if receipt:
        files.write(Path(receipt), printed)


def restart_kubelet(host: Host) -> None:
    kubelet.restart(host.shell)


def watch_kubelet(host: Host, seconds: float) -> None:
    kubelet.watch(host.shell, seconds)


def try_kubelet_flags(host: Host, program: str, problems: Sequence[Sequence[str]]) -> None:
    """Each flag comes with what to say of it. The kubelet parses its flags before it looks at --help."""
    listed = kubelet.flags_in(host.shell.attempt(program, "--help").stdout)
    refuse_if_any(
        problem
        for flag, problem in problems
        if flag not in listed and "unknown flag" in host.shell.attempt(program, "--help", f"{flag}=1").stderr
    )


def try_kubelet(
    host: Host, program: str, configuration: str, flags: Sequence[str], must_say: str, must_not_say: str
) -> None:
    """The flags make it give up once it has checked its settings. Should it go on, it finds no runtime and no pods."""
    with tempfile.TemporaryDirectory(prefix="mixedfleet-") as folder:
        files.write(Path(folder, "config.yaml"), configuration, 0o600)
        own = (f"--config={folder}/config.yaml", f"--cert-dir={folder}", f"--root-dir={folder}")
        runtime = f"--container-runtime-endpoint=unix://{folder}/none.sock"
        said = host.shell.attempt("timeout", "--signal=KILL", _TRIAL_PATIENCE, program, *flags, *own, runtime).stderr
    if must_say not in said or re.search(must_not_say, said):
        # Its help lets the controller name what was meant.
        raise Refusal(f"{said}\f{host.shell.attempt(program, '--help').stdout}")


def check_runtime_endpoint(host: Host) -> None:
    endpoint = kubelet.runtime_endpoint()
    if endpoint.startswith("npipe:"):
        raise Refusal(
            f"kubeadm gave this kubelet the Windows runtime endpoint {endpoint}. "
            "Take containerRuntimeEndpoint out of the ConfigMap kube-system/kubelet-config."
        )


def annotate_runtime(host: Host, node_name: str, kubectl: str) -> None:
    restore_runtime_annotation(node_name, kubectl)


def renew_certificate(host: Host, bootstrap: str | None, waits: bool = True) -> None:
    """A kubelet whose certificate is no good asks for another with a bootstrap kubeconfig. Its pods keep running.

    With None, that is the host's admin.conf. The kubelet reads it as it starts, and starts static pods meanwhile.
    """
    own = files.read(paths.KUBELET_KUBECONFIG) or ""
    if bootstrap is None:
        server = kubelet.scalar(own, "server")
        admin = files.read(paths.ADMIN_KUBECONFIG) or ""
        bootstrap = re.sub(r"(?<= server: )\S+", lambda found: server or found[0], admin)
    host.shell.run("systemctl", "stop", "kubelet")
    # It would go on using a certificate that is embedded.
    in_file = re.sub(r"(client-(?:certificate|key))-data: \S+", rf"\1: {paths.KUBELET_CERTIFICATE}", own)
    files.write(paths.KUBELET_KUBECONFIG, in_file or None)
    # The kubelet exits on a certificate that it cannot parse.
    files.remove(paths.KUBELET_CERTIFICATE)
    old = client_certificate()
    try:
        files.write(paths.BOOTSTRAP_KUBECONFIG, bootstrap, 0o600)
        kubelet.restart(host.shell)
        if waits and not wait_until(lambda: client_certificate() not in ("", old), _RENEWAL_PATIENCE):
            raise Refusal(
                f"The kubelet got no new certificate in {_RENEWAL_PATIENCE} s. Look for its request with "
                f"`kubectl get csr`. Its log ends:\n{kubelet.log(host.shell)}"
            )
    finally:
        files.remove(paths.BOOTSTRAP_KUBECONFIG)


def delete_own_pods(host: Host, node_name: str, kubectl: str) -> None:
    client = local_client(program=kubectl, kubeconfig=paths.KUBELET_KUBECONFIG)
    for pod in read_pods(client, fieldSelector=f"spec.nodeName={node_name}"):
        delete_pod(client, pod, grace_period=0)


def release_volumes(host: Host) -> None:
    """Some releases of kubeadm go on to delete a folder when a volume in it would not unmount."""
    files.refuse_mounts_below([paths.KUBERNETES, paths.MANIFESTS, paths.PKI])
    host.shell.attempt("systemctl", "stop", "kubelet")
    for point in files.mounts_below(paths.KUBELET):
        host.shell.attempt("umount", point)
    files.refuse_mounts_below([paths.KUBELET])


def remove_containers(host: Host, program: str, socket: str, spared: Sequence[str]) -> None:
    """kubeadm empties the folder of manifests on the way, so those that are `spared` are written again."""
    manifests = {path: files.read(path) for path in map(Path, spared)}
    # Only this phase: the others would wait for an API server that may be gone, and etcd's members are seen to apart.
    options = (f"--cri-socket={socket}", f"--cert-dir={paths.STATE_FOLDER / 'none'}")
    try:
        for dummy in range(3):
            output = run_kubeadm(host.shell, program, "reset", "phase", "cleanup-node", *options)
            trouble = re.findall(r"Failed to remove containers.*", output)
            if not trouble or not Path(socket.partition("://")[2]).exists():
                return
    finally:
        for path, text in manifests.items():
            files.write(path, text, 0o600)
    raise Refusal(f"The pods' containers cannot be removed. Restart the host, then run again. kubeadm: {trouble[0]}")
