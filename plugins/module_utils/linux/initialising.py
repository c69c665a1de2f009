"""Creates a cluster, in two halves: the first is thrown away if it is interrupted, and the second is repeated."""

from __future__ import annotations

import secrets

from ..errors import Refusal
from . import paths
from .cleaning import start_over, supplied_files
from .control_plane.local_api import local_client
from .control_plane.manifests import component_versions, digests
from .job import Job
from .kubeadm import run_kubeadm, staged_kubeadm
from .kubeadm_config import Document, init_documents
from .patches import write_patches
from .state import INIT_FINISHING, INIT_STARTING, RESETTING, State
from .survey import has_unfinished_init

_STARTING = ("preflight", "certs", "kubeconfig", "etcd", "control-plane", "kubelet-start", "wait-control-plane")
_FINISHING = ("upload-config", "mark-control-plane", "bootstrap-token", "kubelet-finalize", "addon")
_NEVER = ("upload-certs", "show-join-command")


def initialise(job: Job, state: State) -> list[str]:
    was_begun = has_unfinished_init(state) or state.building == RESETTING
    if paths.KUBELET_KUBECONFIG.exists() and not was_begun:
        return []
    changes = [f"{'finish creating' if was_begun else 'create'} the cluster at {job.target}"]
    if job.check_mode:
        return changes
    kubeadm, token_id = staged_kubeadm(job.target), secrets.token_hex(3)
    token = f"{token_id}.{secrets.token_hex(8)}"
    documents = init_documents(job.site, job.host, write_patches(job.site.settings, job.host), token)
    run_kubeadm(job.shell, kubeadm, "config", "validate", documents=documents)

    if state.building != INIT_FINISHING:
        if state.building in (INIT_STARTING, RESETTING):
            start_over(job, state, kubeadm, state.supplied)
        elif component_versions():
            raise Refusal("It holds a control plane, which only a reset deletes. Reset the host first.")
        state.supplied = supplied_files(with_certificates=True)
        state.building = INIT_STARTING
        state.save()
        job.shell.run("systemctl", "daemon-reload")
        run_kubeadm(job.shell, kubeadm, "init", documents=_skipping(documents, _FINISHING))
        state.building, state.manifests = INIT_FINISHING, digests()
        state.save()
    else:
        job.shell.run("systemctl", "start", "kubelet")
    try:
        run_kubeadm(job.shell, kubeadm, "init", "--skip-token-print", documents=_skipping(documents, _STARTING))
    except Refusal as refusal:
        raise Refusal(str(refusal).replace(token, "********")) from None
    local_client(job.shell).delete(f"/api/v1/namespaces/kube-system/secrets/bootstrap-token-{token_id}")
    state.building, state.supplied = "", []
    state.save()
    return changes


def _skipping(documents: list[Document], phases: tuple[str, ...]) -> list[Document]:
    init = documents[0]
    return [{**init, "skipPhases": [*init.get("skipPhases", []), *phases, *_NEVER]}, *documents[1:]]
