from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings import host_checks

from tests.unit.plugin_utils.cluster_settings.world import World, extra, site
from tests.unit.plugin_utils.linux.host import node
from tests.unit.plugin_utils.linux.test_situation import NODE

CONTROL_PLANE = replace(NODE, labels={"node-role.kubernetes.io/control-plane": ""})
FILES = {
    str(
        paths.KUBELET_FLAGS
    ): 'KUBELET_KUBEADM_ARGS="--container-runtime-endpoint=unix:///run/containerd/containerd.sock"',
    f"{paths.MANIFESTS}/kube-apiserver.yaml": "kube-apiserver.advertise-address.endpoint: 10.0.0.1:6443",
}


def situation(variables, as_node=CONTROL_PLANE):
    cluster = replace(World().planned(variables), nodes={as_node.name: as_node})
    found = node("1.34.3").situation(replace(site(variables), cluster=cluster))
    return found.with_texts(FILES)


def test_kubeadm_judges_only_documents_that_change():
    (step,) = host_checks.first_validation(situation(extra(KubeletConfiguration={"maxPod": 5})))
    assert (step.arguments["program"], *step.arguments["arguments"]) == ("/usr/local/bin/kubeadm", "config", "validate")
    assert step.arguments["documents"][-1]["maxPod"] == 5
    assert host_checks.first_validation(situation({})) == []


def test_next_minors_field_is_left_to_that_minors_kubeadm():
    upgrading = situation({"kube_version": "1.35.1", **extra(KubeletConfiguration={"newField": 5})})
    assert host_checks.first_validation(upgrading) == []
    assert host_checks.validation(upgrading, "kubeadm", Version(1, 35, 1))


@pytest.mark.parametrize(
    ("document", "name"),
    [
        ({"nodeRegistration": {"criSocket": "unix:///run/crio/crio.sock"}}, "nodeRegistration.criSocket"),
        ({"localAPIEndpoint": {"bindPort": 8443}}, "localAPIEndpoint.bindPort"),
        ({"localAPIEndpoint": {"advertiseAddress": "10.0.0.9"}}, "localAPIEndpoint.advertiseAddress"),
    ],
)
def test_what_a_node_was_built_with_cannot_change(document, name):
    (problem,) = host_checks.problems(situation(extra(InitConfiguration=document)))
    assert problem.startswith(f"{name} cannot change")
    assert "remove-node.yml" in problem


def test_what_a_node_has_is_not_refused():
    document = {
        "nodeRegistration": {"criSocket": "unix:///var/run/containerd/containerd.sock"},
        "localAPIEndpoint": {"advertiseAddress": "10.0.0.1", "bindPort": 6443},
        "skipPhases": ["preflight"],
    }
    assert list(host_checks.problems(situation(extra(InitConfiguration=document)))) == []


def test_taint_that_counts_only_at_a_join_is_said():
    wanted = extra(JoinConfiguration={"nodeRegistration": {"taints": [{"key": "gpu", "effect": "NoSchedule"}]}})
    assert "node_taints" in next(host_checks.warnings(situation(wanted, NODE)))
    assert list(host_checks.warnings(situation(wanted, replace(NODE, taints=["gpu:NoSchedule"])))) == []


def test_clusters_document_that_only_a_worker_sets_is_said():
    own = extra(KubeletConfiguration={"maxPods": 5, "readOnlyPort": 0})
    agreed = situation(own, NODE)
    assert list(host_checks.warnings(agreed)) == []
    alone = replace(agreed, site=replace(agreed.site, cluster=situation({}, NODE).cluster))
    assert next(host_checks.warnings(alone)).startswith("Its KubeletConfiguration.maxPods has no effect")
