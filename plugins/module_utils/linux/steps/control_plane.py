"""Steps on the static pods."""

from __future__ import annotations

import shutil
import tempfile
from pathlib import Path
from typing import Any, Mapping, Sequence

from ...errors import Refusal
from ...waiting import attempts
from .. import files, paths
from ..control_plane import containers, coredns, local_api, replacement, signing
from ..kubeadm import failure, run_kubeadm
from ..lock import UPGRADE_UNIT
from ..state import ControlPlaneChange
from .host import Host

_READY_PATIENCE = 120
# After the API server was away, a Node reads NotReady and no Job runs for a while. kubeadm does not wait for that.
_CHECKS_THAT_PASS_LATER = ("ControlPlaneNodesReady", "[ERROR CreateJob]")


def wait_until_steady(host: Host, node_name: str, seconds: float) -> None:
    local_api.wait_until_steady(host.shell, node_name, seconds)


def wait_until_running(host: Host, node_name: str, seconds: float) -> None:
    local_api.wait_until_running(host.shell, node_name, seconds)


def wait_until_answering(host: Host) -> None:
    local_api.wait_until_answering(host.shell)


def delete_object(host: Host, path: str) -> None:
    local_api.local_client().delete(path)


def save_files(host: Host) -> None:
    shutil.copytree(paths.KUBERNETES, paths.BEFORE_UPGRADE, symlinks=True, ignore=shutil.ignore_patterns("tmp"))


def replace_files(host: Host, replaced: Sequence[str]) -> None:
    replacement.replace_files(host.state, _change(host), list(map(Path, replaced)))


def replace_pods(host: Host, components: Sequence[str]) -> None:
    replacement.replace_pods(host.shell, host.state, _change(host), components)


def restart_pods(host: Host, components: Sequence[str]) -> None:
    replacement.restart_pods(host.shell, host.state, _change(host), components)


def stop_pods(host: Host, node_name: str, components: Sequence[str], grace: float) -> None:
    containers.stop(components, node_name, grace)


def sign(
    host: Host,
    program: str,
    documents: Sequence[Mapping[str, Any]],
    root: str,
    signers: Sequence[str],
    renewed: Sequence[str],
) -> None:
    signing.sign(host.shell, program, documents, Path(root), list(map(Path, signers)), list(map(Path, renewed)))


def wait_until_served(host: Host, path: str) -> None:
    replacement.wait_until_served(Path(path))


def put_back(host: Host) -> None:
    if host.state.control_plane_change:
        replacement.put_back(host.shell, host.state, host.state.control_plane_change)


def write_coredns(host: Host, program: str, documents: Sequence[Mapping[str, Any]]) -> None:
    command = ("init", "phase", "addon", "coredns")
    coredns.replace(host.state, _change(host), lambda: run_kubeadm(host.shell, program, *command, documents=documents))


def upgrade(host: Host, program: str, arguments: Sequence[str]) -> None:
    """As a service, kubeadm outlives the connection and this process.

    It moves each old manifest away before it moves the new one in. Were it killed in between, a lone API server
    would stay down and no later run could read the cluster, so systemd puts back what is missing when it ends.
    """
    for dummy in attempts(_READY_PATIENCE, interval=5):
        files.write(paths.KUBEADM_LOG, "", 0o600)
        outcome = host.shell.attempt(
            *("systemd-run", f"--unit={UPGRADE_UNIT}", "--wait", "--collect", "--quiet"),
            f"--setenv=PATH={':'.join(paths.PROGRAM_FOLDERS)}",
            f"--property=ExecStopPost=-/bin/cp -r --no-clobber {paths.BEFORE_UPGRADE}/manifests/. {paths.MANIFESTS}",
            *("/bin/sh", "-c", f'exec "$$0" "$$@" >>{paths.KUBEADM_LOG} 2>&1'),
            *(program, "upgrade", *arguments),
        )
        if outcome.ok:
            return
        output = f"{files.read(paths.KUBEADM_LOG)}{outcome.stderr}(The whole output is in {paths.KUBEADM_LOG}.)"
        refusal = failure(host.shell, f"upgrade {arguments[0]}", output)
        if not any(check in str(refusal) for check in _CHECKS_THAT_PASS_LATER):
            break
    raise refusal


def dry_run(
    host: Host,
    program: str,
    phases: Sequence[Sequence[str]],
    documents: Sequence[Mapping[str, Any]],
    patches: Mapping[str, str],
    patch_folder: str,
    hidden: str | None,
) -> dict[str, Any]:
    """Gives the manifests that kubeadm would write if `patch_folder` held `patches`, and `hidden` held nothing."""
    wrapper = ("unshare", "--mount", "sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', hidden) if hidden else ()
    with tempfile.TemporaryDirectory(prefix="mixedfleet-") as temporary:
        output, folder = Path(temporary, "manifests"), Path(temporary, "patches")
        for made in (output, folder):
            made.mkdir()
        for name, text in patches.items():
            files.write(folder / name, text)
        try:
            for phase in phases:
                run_kubeadm(
                    host.shell,
                    program,
                    *("init", "phase", *phase, "--dry-run"),
                    documents=[{**documents[0], "patches": {"directory": str(folder)}}, *documents[1:]],
                    env={"KUBEADM_INIT_DRYRUN_DIR": str(output)},
                    wrapper=wrapper,
                )
        except Refusal as refusal:
            return {"error": str(refusal).replace(str(folder), patch_folder)}
        return {"manifests": {path.stem: path.read_text("utf-8") for path in output.rglob("*.yaml")}}


def _change(host: Host) -> ControlPlaneChange:
    if not host.state.control_plane_change:
        raise Refusal("No change of the control plane has been noted, so none could be put back.")
    return host.state.control_plane_change
