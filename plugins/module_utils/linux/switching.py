"""Moves a drained node to its new kubelet, and back."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..errors import Refusal
from . import files, kubelet, paths
from .control_plane.local_api import restore_runtime_annotation
from .control_plane.manifests import component_versions
from .job import Job, reported
from .kubeadm import run_kubeadm, staged_kubeadm
from .kubeadm_config import kubelet_phase, upgrade_document
from .packages.installation import Installation
from .packages.installer import prune
from .packages.programs import release_folder
from .packages.repositories import minors_in
from .patches import our_patches, write_patches
from .state import Previous, State


def switch(job: Job, state: State, rollout_id: str) -> list[str]:
    installation, target = job.installation(), job.target
    if not state.switching and installation.versions.get("kubelet") == target == kubelet.running_version(job.shell):
        return []
    changes = [f"switch to kubelet {target}"]
    if job.check_mode:
        return changes
    wanted = dict.fromkeys(installation.programs, target)
    if installation.lacks(wanted):
        raise Refusal(f"Kubernetes {target} is not staged on this host. Run linux_node's `stage` first.")
    hops = [staged_kubeadm(version) for version in job.host.route or [target]]

    if not state.previous or not (state.switching or state.previous.rollout_id == rollout_id):
        state.previous = _present(job, installation)
    state.previous.rollout_id, state.switching = rollout_id, True
    state.save()

    restore_emptied_files(state.previous)
    restore_runtime_annotation(job.shell, job.host.node_name)
    upgrade = upgrade_document(job.site, target, write_patches(job.site.settings, job.host))
    for kubeadm in hops:
        if component_versions():
            # A control-plane host has had the other phases already, with its static pods.
            run_kubeadm(job.shell, kubeadm, *kubelet_phase(upgrade))
        else:
            run_kubeadm(job.shell, kubeadm, "upgrade", "node", documents=[upgrade])
    _check_runtime_endpoint()
    installation.install(wanted, state.previous.holds)
    installation.follow(target)
    kubelet.restart(job.shell)

    state.switching = False
    state.save()
    prune([target, *state.previous.programs.values()])
    return changes


def restore_emptied_files(previous: Previous) -> None:
    """kubeadm writes in place, so a full disk leaves a file empty that its next attempt has to read."""
    for path, text in previous.files.items():
        if files.read(Path(path)) == "":
            files.write(Path(path), text)


def roll_back(job: Job, state: State, rollout_id: str) -> dict[str, Any]:
    installation, previous, log = job.installation(), state.previous, kubelet.log(job.shell)
    if not previous or previous.rollout_id != rollout_id or _is_at(previous, state, installation):
        return reported([], log=log, version=str(installation.versions.get("kubelet", "")))
    version = previous.programs["kubelet"]
    result = reported([f"roll back to kubelet {version}"], log=log, version=str(version))
    if job.check_mode:
        return result
    state.switching = True
    state.save()
    for kept in set(previous.programs.values()):
        files.remove(release_folder(kept) / "dependencies")
    installation.install(previous.programs, previous.holds)
    for path, text in previous.files.items():
        files.write(Path(path), text)
    state.switching = False
    try:
        kubelet.restart(job.shell)
    except Refusal as refusal:
        # The caller's health gate judges the node, and must get to mark it.
        result["log"] += f"\nAfter the rollback: {refusal}"
    state.save()
    return result


def _present(job: Job, installation: Installation) -> Previous:
    installation.keep(dry_run=False)
    # Other repositories are never changed, so a rollback has no business with their files.
    packaging = [
        path for path in installation.configuration() if "versionlock" in path.name or minors_in(files.read(path) or "")
    ]
    saved = [
        paths.KUBELET_CONFIG,
        paths.KUBELET_FLAGS,
        paths.KUBELET_INSTANCE_CONFIG,
        *our_patches(job.site.settings, job.host),
    ]
    contents = {str(path): files.read(path) for path in (*saved, *packaging)}
    return Previous("", installation.versions, installation.holds(), contents)


def _is_at(previous: Previous, state: State, installation: Installation) -> bool:
    same_files = all(files.read(Path(path)) == text for path, text in previous.files.items())
    return not state.switching and same_files and installation.versions == previous.programs


def _check_runtime_endpoint() -> None:
    endpoint = kubelet.runtime_endpoint()
    if endpoint.startswith("npipe:"):
        raise Refusal(
            f"kubeadm gave this kubelet the Windows runtime endpoint {endpoint}. "
            "Take containerRuntimeEndpoint out of the ConfigMap kube-system/kubelet-config."
        )
