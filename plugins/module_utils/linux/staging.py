"""Puts on a host all that its upgrade and a rollback need, and touches nothing that runs."""

from __future__ import annotations

import re

from ..errors import refuse_if_any
from . import files, kubelet, kubelet_flags, paths
from .images import import_images
from .job import Job
from .kubeadm import run_kubeadm, staged_kubeadm
from .kubeadm_config import cluster_documents, upgrade_document
from .packages.programs import release_folder
from .state import State


def stage(job: Job, state: State) -> list[str]:
    if not (job.host.needs_roll or job.host.needs_control_plane_upgrade):
        return []
    installation = job.installation()
    changes = installation.download(dict.fromkeys(installation.programs, job.target), job.check_mode)
    for hop in job.host.route[:-1]:
        changes += installation.download({"kubeadm": hop}, job.check_mode)
    # In mid-switch, what is installed is not what a rollback returns to.
    if not state.switching:
        changes += installation.keep(job.check_mode)
    if not job.check_mode:
        _try_kubelet_flags(job)
        _try_upgrade_settings(job)
    changes += import_images(job)
    if job.host.needs_control_plane_upgrade and not job.site.image_archives:
        changes += _pull_images(job)
    return changes


def _try_kubelet_flags(job: Job) -> None:
    """The kubelet parses its flags before it looks at --help, and names the first that it does not know."""
    program = release_folder(job.target) / "kubelet"
    listed = kubelet_flags.flags_in(job.shell.attempt(program, "--help").stdout)
    refuse_if_any(
        kubelet_flags.unknown_flag(flag, place, job.target)
        for place, flag in kubelet_flags.own_flags(kubelet.flags(job.shell))
        if flag not in listed and re.search("unknown flag", job.shell.attempt(program, "--help", f"{flag}=1").stderr)
    )


def _try_upgrade_settings(job: Job) -> None:
    """kubeadm judges this kind from 1.36 on. Earlier releases pass it unread."""
    if job.site.extra("UpgradeConfiguration"):
        documents = [upgrade_document(job.site, job.target, {})]
        run_kubeadm(job.shell, staged_kubeadm(job.target), "config", "validate", documents=documents)


def _pull_images(job: Job) -> list[str]:
    receipt = release_folder(job.target) / "images"
    if receipt.exists():
        return []
    if not job.check_mode:
        init = {
            "localAPIEndpoint": {"advertiseAddress": job.host.address},
            "nodeRegistration": {"criSocket": kubelet.runtime_endpoint() or paths.CONTAINERD_SOCKET},
        }
        documents = cluster_documents(job.cluster, job.target, init)
        pulled = run_kubeadm(job.shell, staged_kubeadm(job.target), "config", "images", "pull", documents=documents)
        files.write(receipt, pulled)
    return [f"pull the control plane's images for {job.target}"]
