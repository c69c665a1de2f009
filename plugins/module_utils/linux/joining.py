"""Makes a prepared host a node, and repairs one that has stopped being one."""

from __future__ import annotations

from ..cluster.nodes import delete_pod, read_pods
from ..errors import Refusal
from ..waiting import wait_until
from . import files, kubelet, paths
from .cleaning import forget_pod_network, has_been_a_node, start_over, supplied_files
from .control_plane.local_api import local_client, restore_runtime_annotation, wait_until_steady
from .control_plane.manifests import component_versions, digests
from .facts import FINISH, JOIN, NOTHING, REGISTER, START
from .job import Job
from .kubeadm import run_kubeadm, staged_kubeadm
from .kubeadm_config import cluster_documents, join_document, kubeconfig, taints_of
from .packages.programs import release_folder
from .patches import write_patches
from .shell import which
from .state import JOINING, JOINING_CONTROL_PLANE, RESETTING, State
from .survey import client_certificate

_RENEWAL_PATIENCE = 120


def join(job: Job, state: State, token: str, certificate_key: str | None) -> list[str]:
    step = job.host.step
    # Another run may have joined the host while this one waited for the lock.
    is_done = files.read(paths.KUBELET_KUBECONFIG) and state.building not in (JOINING, JOINING_CONTROL_PLANE, RESETTING)
    if step == NOTHING or (step == JOIN and is_done and not job.host.init_interrupted):
        return []
    if job.check_mode:
        return job.host.changes or ["join the cluster"]
    if step == JOIN:
        _join(job, state, token, certificate_key)
        return [*job.host.changes, "join the cluster"]
    if kubelet.runtime_endpoint() in ("", paths.CONTAINERD_SOCKET):
        job.shell.attempt("systemctl", "start", "containerd")
    if step == START:
        kubelet.restart(job.shell)
    elif step == REGISTER:
        _register(job, token)
    elif step != FINISH:
        _renew(job, token)
    if state.building == JOINING:
        files.remove(paths.BOOTSTRAP_KUBECONFIG)
        state.building = ""
        state.save()
    return job.host.changes


def _join(job: Job, state: State, token: str, certificate_key: str | None) -> None:
    if job.site.is_control_plane and not certificate_key:
        raise Refusal("A control-plane host joins with the cluster's certificates. Use cluster.yml.")
    kubeadm = staged_kubeadm(job.site.joining_kubeadm(job.target))
    documents = [join_document(job.site, job.host, write_patches(job.site.settings, job.host), token, certificate_key)]
    files.write(paths.DISCOVERY, kubeconfig(job.cluster))
    run_kubeadm(job.shell, kubeadm, "config", "validate", documents=documents)
    if state.building or has_been_a_node():
        start_over(job, state, kubeadm, supplied_files(with_certificates=False))
    state.building = JOINING_CONTROL_PLANE if certificate_key else JOINING
    state.save()
    job.shell.run("systemctl", "daemon-reload")
    try:
        run_kubeadm(job.shell, kubeadm, "join", documents=documents)
    finally:
        files.remove(paths.BOOTSTRAP_KUBECONFIG)
    state.building, state.manifests = "", digests()
    state.save()
    if certificate_key:
        wait_until_steady(job.shell, job.host.node_name)


def _register(job: Job, token: str) -> None:
    """A kubelet registers only when it starts."""
    kubectl = _kubectl_program(job)
    if job.host.has_valid_certificate:
        _delete_orphaned_pods(job, kubectl)
    job.shell.run("systemctl", "stop", "kubelet")
    forget_pod_network(job.shell)
    if job.host.has_valid_certificate:
        kubelet.restart(job.shell)
    else:
        _renew(job, token)
    restore_runtime_annotation(job.shell, job.host.node_name, kubectl)
    if component_versions():
        registration = {"name": job.host.node_name, "taints": taints_of(job.site, job.host)}
        init = {"localAPIEndpoint": {"advertiseAddress": job.host.address}, "nodeRegistration": registration}
        documents = cluster_documents(job.cluster, job.cluster.version, init)
        run_kubeadm(job.shell, which("kubeadm"), "init", "phase", "mark-control-plane", documents=documents)


def _kubectl_program(job: Job) -> str:
    """A worker need not have one installed."""
    if which("kubectl"):
        return "kubectl"
    job.installation(required=["kubectl"]).download({"kubectl": job.target}, dry_run=False)
    return str(release_folder(job.target) / "kubectl")


def _delete_orphaned_pods(job: Job, program: str) -> None:
    """The cluster collects them only after a minute. Left running, they would keep addresses of the old pod range."""
    client = local_client(job.shell, program=program, kubeconfig=paths.KUBELET_KUBECONFIG)
    for pod in read_pods(client, fieldSelector=f"spec.nodeName={job.host.node_name}"):
        delete_pod(client, pod, grace_period=0)


def _renew(job: Job, token: str) -> None:
    """A kubelet whose certificate is no good asks for another with a bootstrap token. Its pods keep running."""
    job.shell.run("systemctl", "stop", "kubelet")
    # The kubelet exits on a certificate that it cannot parse.
    files.remove(paths.KUBELET_CERTIFICATE)
    old = client_certificate()
    try:
        files.write(paths.BOOTSTRAP_KUBECONFIG, kubeconfig(job.cluster, token), 0o600)
        kubelet.restart(job.shell)
        if not wait_until(lambda: client_certificate() not in ("", old), _RENEWAL_PATIENCE):
            raise Refusal(
                f"The kubelet got no new certificate in {_RENEWAL_PATIENCE} s. Look for its request with "
                f"`kubectl get csr`. Its log ends:\n{kubelet.log(job.shell)}"
            )
    finally:
        files.remove(paths.BOOTSTRAP_KUBECONFIG)
