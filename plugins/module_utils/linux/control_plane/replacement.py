"""Replaces a control plane's files so that they can be put back, also by a later run."""

from __future__ import annotations

import math
import ssl
import time
from pathlib import Path
from socket import create_connection
from typing import Mapping, Sequence

from ...errors import Refusal
from ...waiting import wait_until
from .. import files, kubelet, paths
from ..shell import Shell
from ..state import ControlPlaneChange, State
from . import containers, coredns, local_api, pod_logs
from .manifests import manifest, manifest_path

_STEADY_SECONDS = 5
# The third start comes about ten seconds after the second failure.
_MOST_STARTS = 2
_START_PATIENCE = 120
# More than a pod has to stop in.
_STUCK_SECONDS = 45
_RELOAD_PATIENCE = 90


def staged(path: Path) -> Path:
    """Where the new content of a file waits. With none there, the file is to go."""
    return files.below(paths.CONTROL_PLANE_CHANGE / "new", path)


def replace_files(state: State, change: ControlPlaneChange, replaced: Sequence[Path]) -> None:
    for path in replaced:
        files.mirror(path, _saved(path))
    change.files += map(str, replaced)
    state.save()
    for path in replaced:
        files.mirror(staged(path), path)


def replace_pods(shell: Shell, state: State, change: ControlPlaneChange, components: Sequence[str]) -> None:
    """Returns once the new pods, and no longer the old ones, have been ready for a while."""
    running, began = local_api.pod_hashes(change.node_name), time.time()
    change.pods.update({component: running[component] for component in components})
    replace_files(state, change, [manifest_path(component) for component in components])
    logs: dict[str, dict[Path, str]] = {component: {} for component in components}

    def why_not_new(hashes: Mapping[str, str]) -> str:
        for component, seen in logs.items():
            seen.update(pod_logs.logs_since(began, component, change.node_name, running[component]))
            if len(seen) > _MOST_STARTS:
                said = pod_logs.complaint(list(seen.values())[-2]) or kubelet.log(shell)
                raise Refusal(f"{component} exits with the new settings. It says:\n{said}")
            if (
                not seen
                and hashes.get(component) in (None, running[component])
                and time.time() - began > _START_PATIENCE
            ):
                raise Refusal(
                    f"The kubelet has not started the new {component} in {_START_PATIENCE} s. "
                    f"Its log ends:\n{kubelet.log(shell)}"
                )
        old = [component for component in components if hashes.get(component) in (None, running[component])]
        return f"the new {old[0]} has not appeared." if old else ""

    trouble = local_api.lasting_trouble(change.node_name, _STEADY_SECONDS, why_not_new)
    if trouble:
        said = [f"{name} says:\n{pod_logs.complaint(list(seen.values())[-1])}" for name, seen in logs.items() if seen]
        raise Refusal("\n".join([f"The control plane does not settle with the new settings: {trouble}", *said]))


def restart_pods(shell: Shell, state: State, change: ControlPlaneChange, components: Sequence[str]) -> None:
    """With the manifests that they have. Returns once their new containers have been ready for a while."""
    change.restarted = list(components)
    state.save()
    containers.stop(components, change.node_name)
    local_api.wait_until_running(shell, change.node_name, _STEADY_SECONDS)


def put_back(shell: Shell, state: State, change: ControlPlaneChange) -> None:
    """A file that somebody has mended or renewed since stays as it is. Expired certificates are no way back."""
    goes_on = change.expires is not None and change.expires <= time.time()
    leaving, coming = (_saved, staged) if goes_on else (staged, _saved)
    for path in map(Path, change.files):
        if files.read(path) in (files.read(leaving(path)), None, ""):
            files.mirror(coming(path), path)
    if change.restarted:
        restart_pods(shell, state, change, change.restarted)
    awaited = {
        component: pod
        for component, pod in change.pods.items()
        if files.read(manifest_path(component)) == files.read(_saved(manifest_path(component)))
    }

    restart_at = time.monotonic() + _STUCK_SECONDS

    def why_not_back(hashes: Mapping[str, str]) -> str:
        nonlocal restart_at
        # A kubelet that has seen no API server since it started unmounts no volume. So it stops the failed pod, but is
        # never through with it, and starts no other of that name.
        if not hashes and time.monotonic() >= restart_at:
            shell.attempt("systemctl", "restart", "kubelet")
            restart_at = math.inf
        lacking = [component for component, pod in awaited.items() if hashes.get(component) != pod]
        return f"the previous {lacking[0]} has not come back." if lacking else ""

    if change.files:
        local_api.wait_until_steady(shell, change.node_name, _STEADY_SECONDS, why_not_back)
    if change.has_coredns:
        coredns.put_back()
    state.control_plane_change = ControlPlaneChange(change.node_name)
    state.save()


def wait_until_served(path: Path) -> None:
    """The API server reads its certificate again by itself."""
    server = manifest("kube-apiserver")
    if not server or server.flag("tls-cert-file") != str(path):
        return
    wanted = ssl.PEM_cert_to_DER_cert(files.read(path) or "")
    if not wait_until(lambda: _served(*server.address) == wanted, _RELOAD_PATIENCE, interval=1):
        raise Refusal(f"The API server does not serve the new {path} after {_RELOAD_PATIENCE} s.")


def _served(address: str, port: int) -> bytes | None:
    """Nothing is sent, and the certificate is compared whole. No --tls-sni-cert-key has the name that is asked for."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    try:
        with context.wrap_socket(create_connection((address, port), timeout=5), server_hostname="invalid") as secure:
            return secure.getpeercert(binary_form=True)
    except OSError:
        return None


def _saved(path: Path) -> Path:
    return files.below(paths.CONTROL_PLANE_CHANGE / "old", path)
