import json

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.daemonsets import DaemonSet
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Network
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.addons import cluster_objects
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.networks.choice import (
    network_kind,
    pod_network,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.networks.settings import AddonSettings

from tests.unit.plugin_utils.windows.world import cluster


def daemonset(name, system="windows"):
    spec = {"selector": {}, "template": {"spec": {"nodeSelector": {"kubernetes.io/os": system}}}}
    return json.dumps({"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": name}, "spec": spec})


@pytest.fixture
def own(tmp_path):
    def settings(*documents, **variables):
        (tmp_path / "cni.yml").write_text("\n---\n".join(documents))
        usual = {"kube_network_plugin": "CNI", "kube_windows_cni_manifests": f"{tmp_path}/cni.yml"}
        return read_settings(AddonSettings, {**usual, "kube_windows_cni_network": "own", **variables})

    return settings


@pytest.mark.parametrize(
    ("detected", "asked", "chosen"),
    [
        ("calico", None, "calico"),
        ("antrea", "cni", "cni"),
        (None, "cni", "cni"),
        ("cni", None, "cni"),
        ("cni", "calico", "cni"),
    ],
)
def test_the_network_is_the_clusters_unless_the_user_brings_one(detected, asked, chosen):
    assert network_kind(cluster(network=Network(detected)), AddonSettings(kube_network_plugin=asked)).name == chosen


@pytest.mark.parametrize(
    ("detected", "asked", "words"),
    [
        ("cilium", None, "Cilium, which does not run on Windows"),
        ("cilium", "cni", "Cilium, which does not run on Windows"),
        ("antrea", None, "antrea.*kube_windows_cni_manifests"),
        ("flannel", "calico", "is calico, but the cluster runs flannel"),
        (None, "calico", "No pod network"),
    ],
)
def test_any_other_network_is_refused_by_name(detected, asked, words):
    with pytest.raises(Refusal, match=words):
        network_kind(cluster(network=Network(detected)), AddonSettings(kube_network_plugin=asked))


def test_only_the_windows_daemonsets_of_own_manifests_come_to_count_for_a_nodes_health(own):
    objects = pod_network(cluster(), own(daemonset("agent"), daemonset("helper", "linux"))).objects()
    assert [DaemonSet.from_api(item).provides for item in objects] == ["cni", None]


@pytest.mark.parametrize(
    ("documents", "variables", "words"),
    [
        (["a: ["], {}, "is not YAML"),
        (["- a list"], {}, "Object 1 in"),
        ([daemonset("agent", "linux")], {}, "no DaemonSet for Windows"),
        (["{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}}"], {}, "lacks its selector"),
        ([daemonset("agent")], {"kube_windows_cni_manifests": "absent.yml"}, "cannot be read"),
        ([daemonset("agent")], {"kube_windows_cni_network": ""}, "Set kube_windows_cni_network"),
        ([daemonset("agent"), daemonset("kube-proxy-windows")], {}, "would run two"),
    ],
)
def test_own_manifests_that_cannot_work_are_refused(own, documents, variables, words):
    (problem,) = pod_network(cluster(), own(*documents, **variables)).problems()
    assert words in problem


@pytest.mark.parametrize("port", ["6081", "udp/6081", "0/udp", "65536/tcp", "1/sctp"])
def test_a_port_needs_its_number_and_protocol(own, port):
    with pytest.raises(Refusal, match="such as 6081/udp"):
        own(kube_windows_cni_ports=port)


def test_kinds_are_defined_first_and_a_trial_leaves_their_objects_out(own):
    kind = (
        "{apiVersion: a/v1, kind: CustomResourceDefinition, metadata: {name: nets.own.test}, spec: {group: own.test}}"
    )
    settings = own("{apiVersion: own.test/v1, kind: Net, metadata: {name: a}}", kind, daemonset("agent"))
    for is_trial in (False, True):
        first, second = cluster_objects.stages(cluster(), settings, is_trial=is_trial)
        assert [item["kind"] for item in first.definitions + first.awaited] == ["CustomResourceDefinition"] * 2
        assert ("Net" in [item["kind"] for item in second.definitions]) != is_trial


def test_without_the_taint_every_daemonset_that_selects_no_system_is_named():
    found = cluster(daemonsets=[DaemonSet("monitoring", "exporter")])
    assert (cluster_objects.strays(found), cluster_objects.strays(found, [])) == ([], found.daemonsets)
