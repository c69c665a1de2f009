"""Upgrades this host's static pods, in a way that any later run can finish."""

from __future__ import annotations

import shutil
import time
from pathlib import Path
from typing import Any, Mapping

from ..errors import Refusal
from ..release.versions import Version
from . import files, paths
from .control_plane.local_api import configured_version, restore_runtime_annotation, wait_until_steady
from .control_plane.manifests import component_versions, digests
from .job import Job, reported
from .kubeadm import failure, staged_kubeadm
from .kubeadm_config import render, rewritten_components, upgrade_document
from .lock import UPGRADE_UNIT
from .patches import write_patches
from .state import State

APPLY, NODE = "apply", "node"
_READY_PATIENCE = 120
_CONFIG = paths.STATE_FOLDER / "upgrade.yaml"


def choose_verb(target: Version, configured: Version, components: Mapping[str, Version | None], begun: str) -> str:
    """`apply` records the new version before it moves the add-ons, so one that was begun is always run again."""
    if configured < target or begun == APPLY:
        return APPLY
    return NODE if begun or any(version and version < target for version in components.values()) else ""


def upgrade(job: Job, state: State) -> dict[str, Any]:
    begun = state.control_plane_upgrade
    if begun and not job.check_mode:
        _restore_lost_files()
    verb = choose_verb(job.target, configured_version(job.shell), component_versions(), begun)
    changes = [f"kubeadm upgrade {verb} to {job.target}"] if verb else []
    result = reported(changes, verb=verb, needs_snapshot=verb == APPLY and not begun)
    if job.check_mode or not verb:
        return result

    kubeadm = staged_kubeadm(job.target)
    wait_until_steady(job.shell, job.host.node_name, seconds=5 if begun else 0)
    restore_runtime_annotation(job.shell, job.host.node_name)
    if not begun:
        files.remove(paths.BEFORE_UPGRADE)
        state.save()
        shutil.copytree(paths.KUBERNETES, paths.BEFORE_UPGRADE, symlinks=True, ignore=shutil.ignore_patterns("tmp"))
    # These have been compared. Once the patches below are written, a later run could no longer do that.
    state.manifests.update(digests(rewritten_components(job.site)))
    state.control_plane_upgrade = verb
    state.save()
    files.write(
        _CONFIG, render([upgrade_document(job.site, job.target, write_patches(job.site.settings, job.host))]), 0o600
    )
    _run_patiently(job, kubeadm, verb, *((job.target.tag, "--yes") if verb == APPLY else ()))
    state.manifests.update(digests(rewritten_components(job.site)))
    wait_until_steady(job.shell, job.host.node_name)
    state.control_plane_upgrade = ""
    state.save()
    files.remove(paths.BEFORE_UPGRADE)
    files.remove(_CONFIG)
    return result


def _run_patiently(job: Job, kubeadm: Path, *arguments: str) -> None:
    """A Node reads NotReady for a while after its API server was away, and kubeadm's preflight does not wait."""
    deadline = time.monotonic() + _READY_PATIENCE
    while True:
        try:
            return _run_as_service(job, kubeadm, *arguments)
        except Refusal as refusal:
            if "ControlPlaneNodesReady" not in str(refusal) or time.monotonic() >= deadline:
                raise
        time.sleep(5)


def _run_as_service(job: Job, kubeadm: Path, *arguments: str) -> None:
    """As a service, kubeadm outlives the connection and this process.

    It moves each old manifest away before it moves the new one in. Were it killed in between, a lone API server
    would stay down and no later run could read the cluster, so systemd puts back what is missing when it ends.
    """
    files.write(paths.KUBEADM_LOG, "", 0o600)
    outcome = job.shell.attempt(
        *("systemd-run", f"--unit={UPGRADE_UNIT}", "--wait", "--collect", "--quiet"),
        f"--setenv=PATH={':'.join(paths.PROGRAM_FOLDERS)}",
        f"--property=ExecStopPost=-/bin/cp -r --no-clobber {paths.BEFORE_UPGRADE}/manifests/. {paths.MANIFESTS}",
        *("/bin/sh", "-c", f'exec "$$0" "$$@" >>{paths.KUBEADM_LOG} 2>&1'),
        *(kubeadm, "upgrade", *arguments, f"--config={_CONFIG}"),
    )
    if not outcome.ok:
        output = f"{files.read(paths.KUBEADM_LOG)}{outcome.stderr}(The whole output is in {paths.KUBEADM_LOG}.)"
        raise failure(job.shell, f"upgrade {arguments[0]}", output)


def _restore_lost_files() -> None:
    """A power cut can lose a manifest, or empty a certificate that was being renewed."""
    for saved in paths.BEFORE_UPGRADE.rglob("*"):
        original = paths.KUBERNETES / saved.relative_to(paths.BEFORE_UPGRADE)
        if saved.is_file() and saved.stat().st_size and not files.read(original):
            files.copy(saved, original, saved.stat().st_mode & 0o777)
