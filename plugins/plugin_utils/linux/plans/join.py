"""Makes a prepared host a node, and repairs one that has stopped being one."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils.errors import Refusal
from ....module_utils.linux import paths
from ....module_utils.linux.control_plane.manifests import STATIC_PODS
from ....module_utils.linux.state import JOINING, JOINING_CONTROL_PLANE
from ...control_plane import drift
from ...executor.steps import Batch, Step
from .. import steps
from ..kubelet.wanted import Kubelet
from ..programs import kubeadm, patches
from ..situation import FINISH, REGISTER, RENEW, REPAIRS, START, Situation
from . import fetch, reset


def join(situation: Situation, token: str, certificate_key: str | None) -> Batch:
    host, facts = situation.host, situation.facts
    if host.step in REPAIRS:
        is_due = host.step != FINISH or facts.building == JOINING
        return Batch(steps.named(REPAIRS[host.step], *_repair(situation, token)) if is_due else [])
    if not situation.awaits_join:
        return Batch()
    if situation.site.is_control_plane and not certificate_key:
        raise Refusal("A control-plane host joins with the cluster's certificates. Use cluster.yml.")
    joining = steps.named("join the cluster", *_join(situation, token, certificate_key))
    return Batch(joining, on_failure=[steps.remove(paths.BOOTSTRAP_KUBECONFIG)])


def _join(situation: Situation, token: str, certificate_key: str | None) -> Iterator[Step]:
    site, host = situation.site, situation.host
    version = site.joining_kubeadm(situation.target)
    program = fetch.staged("kubeadm", version)
    passing = Kubelet(situation).passing_patch(site.settings.kubeadm_patches_dir)
    folder = patches.setting(situation, always=bool(passing))
    documents = [kubeadm.join_document(site, host, folder, token, certificate_key)]
    # A host that was prepared before there was a cluster has only the kubeadm of its own release.
    yield from (fetch.require if version == situation.target else fetch.download)(situation, [("kubeadm", version)])
    yield from patches.writes(situation)
    yield steps.write(paths.DISCOVERY, kubeadm.kubeconfig(situation.cluster))
    yield steps.kubeadm(program, "config", "validate", documents=documents)
    if situation.facts.building or reset.has_been_a_node(situation):
        yield from reset.start_over(situation, program, [*reset.supplied_manifests(situation), *situation.state.spared])
    yield steps.note(building=JOINING_CONTROL_PLANE if certificate_key else JOINING, kubelet=Kubelet(situation).record)
    yield steps.run("systemctl", "daemon-reload")
    yield from patches.while_patched(passing, steps.kubeadm(program, "join", documents=documents))
    yield steps.remove(paths.BOOTSTRAP_KUBECONFIG)
    applied = drift.record(situation, situation.cluster.configuration) if certificate_key else None
    yield steps.note(building="", manifests={}, with_manifests=STATIC_PODS, control_plane=applied)
    if certificate_key:
        yield steps.step("control_plane.wait_until_steady", node_name=host.node_name, seconds=5)


def _repair(situation: Situation, token: str) -> Iterator[Step]:
    step = situation.host.step
    if situation.facts.runtime_endpoint in ("", paths.CONTAINERD_SOCKET):
        yield steps.tolerated(steps.run("systemctl", "start", "containerd"))
    if step == START:
        yield steps.restart_kubelet()
    elif step == REGISTER:
        yield from _register(situation, token)
    elif step == RENEW:
        yield _renew(situation, token)
    if situation.facts.building == JOINING:
        yield steps.remove(paths.BOOTSTRAP_KUBECONFIG)
        yield steps.note(building="")


def _register(situation: Situation, token: str) -> Iterator[Step]:
    """A kubelet registers only when it starts."""
    facts, host = situation.facts, situation.host
    # A worker need not have kubectl installed.
    if "kubectl" in facts.programs:
        kubectl = facts.programs["kubectl"].path
    else:
        kubectl = str(fetch.staged("kubectl", situation.target))
        yield from fetch.download(situation, [("kubectl", situation.target)])
    if host.has_valid_certificate:
        # The cluster collects them only after a minute. Left running, they would keep addresses of the old pod range.
        yield steps.step("node.delete_own_pods", node_name=host.node_name, kubectl=kubectl)
    yield steps.run("systemctl", "stop", "kubelet")
    yield from reset.forget_pod_network()
    yield steps.restart_kubelet() if host.has_valid_certificate else _renew(situation, token)
    yield steps.annotate_runtime(host.node_name, kubectl)
    if facts.components:
        registration = {"name": host.node_name, "taints": kubeadm.taints_of(situation.site, host)}
        init = {"localAPIEndpoint": {"advertiseAddress": host.address}, "nodeRegistration": registration}
        documents = kubeadm.cluster_documents(situation.cluster, situation.cluster.version, init)
        program = fetch.programs(situation, ["kubeadm"])["kubeadm"].path
        yield steps.kubeadm(program, "init", "phase", "mark-control-plane", documents=documents)


def _renew(situation: Situation, token: str) -> Step:
    return steps.step("node.renew_certificate", bootstrap=kubeadm.kubeconfig(situation.cluster, token))
