from dataclasses import replace
from functools import reduce

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.daemonsets import DaemonSet
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Network
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.three_way import leaves
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings import changes
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings.planning import planned
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings.steps import drift
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.fleet import Fleet
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.host import Host

from tests.unit.plugin_utils.cluster_settings.world import World, extra, site

CLUSTER = World().cluster()


def plan(variables, cluster=CLUSTER):
    return planned(cluster, {"cp-1": site(variables)})


def flag(component, name, value):
    return extra(ClusterConfiguration={component: {"extraArgs": [{"name": name, "value": value}]}})


def calico(is_ours=True):
    node = DaemonSet("calico-system", "calico-node", images={"calico-node": "docker.io/calico/node:v3.30.1"})
    windows = DaemonSet("calico-system", "calico-node-windows", for_windows=True)
    installation = {"spec": {"calicoNetwork": {"bgp": "Disabled"}}, "applied": is_ours}
    network = Network("calico", objects={"installation": installation, "daemonset": {}})
    return replace(CLUSTER, daemonsets=[windows, node], network=network)


@pytest.mark.parametrize(
    ("variables", "name"),
    [
        ({"kube_pods_subnet": "10.10.0.0/16"}, "kube_pods_subnet"),
        ({"kube_service_addresses": "10.96.0.0/16"}, "kube_service_addresses"),
        ({"dns_domain": "corp.local"}, "dns_domain"),
        ({"kube_control_plane_endpoint": "api.example.com"}, "kube_control_plane_endpoint"),
        ({"kube_network_plugin": "calico"}, "kube_network_plugin"),
        ({"flannel_backend_type": "host-gw"}, "flannel_backend_type"),
        (extra(ClusterConfiguration={"clusterName": "other"}), "ClusterConfiguration.clusterName"),
        (extra(ClusterConfiguration={"certificatesDir": "/pki"}), "ClusterConfiguration.certificatesDir"),
        (extra(ClusterConfiguration={"etcd": {"local": {"dataDir": "/etcd"}}}), "etcd.local.dataDir"),
        (extra(ClusterConfiguration={"etcd": {"external": {"endpoints": ["e"]}}}), "ClusterConfiguration.etcd"),
        (extra(ClusterConfiguration={"proxy": {"disabled": True}}), "proxy.disabled"),
        (extra(KubeletConfiguration={"cgroupDriver": "cgroupfs"}), "KubeletConfiguration.cgroupDriver"),
        (extra(ClusterConfiguration={"featureGates": {"PublicKeysECDSA": True}}), "PublicKeysECDSA"),
        (flag("controllerManager", "node-cidr-mask-size", "25"), "node-cidr-mask-size"),
    ],
)
def test_setting_that_cannot_change_is_refused_by_name_with_what_it_takes(variables, name):
    cluster = plan(variables)
    (problem,) = cluster.setting_problems
    assert f"{name} cannot change on a live cluster" in problem
    assert "That takes" in problem
    assert cluster.planned == {}


@pytest.mark.parametrize(
    "variables",
    [
        {"kube_pods_subnet": "10.244.0.0/16", "dns_domain": "Cluster.Local", "kube_network_plugin": "flannel"},
        {"kube_network_plugin": "cni", "calico_version": "3.30.0", "calico_network_backend": "bird"},
        extra(ClusterConfiguration={"caCertificateValidityPeriod": "87600h", "dns": {"disabled": False}}),
        flag("controllerManager", "node-cidr-mask-size", "24"),
    ],
)
def test_setting_that_says_what_the_cluster_has_is_no_step(variables):
    assert World().due(variables) == []


def test_our_defaults_are_not_held_against_another_cluster():
    networking = {"podSubnet": "10.233.64.0/18", "serviceSubnet": "10.233.0.0/18", "dnsDomain": "corp.local"}
    cluster = plan({}, replace(calico(), configuration={**CLUSTER.configuration, "networking": networking}))
    assert (cluster.setting_problems, [each.differences for each in cluster.planned.values()]) == ([], [[], [], []])


def test_endpoint_is_the_same_without_its_usual_port():
    cluster = replace(CLUSTER, configuration={**CLUSTER.configuration, "controlPlaneEndpoint": "API.example.com"})
    assert plan({"kube_control_plane_endpoint": "api.example.com:6443"}, cluster).setting_problems == []
    assert plan({"kube_control_plane_endpoint": "api.example.com:8443"}, cluster).setting_problems


def test_control_plane_hosts_that_disagree_are_refused():
    other = site({"kube_proxy_mode": "nftables", "flannel_version": "1.0.0"})
    (problem,) = planned(CLUSTER, {"cp-1": site({}), "cp-2": site({}), "cp-3": other}).setting_problems
    assert problem.startswith("cp-3 and cp-1 disagree on KubeProxyConfiguration.mode, flannel_version,")


@pytest.mark.parametrize("name", ["kubeadm_extra_config", "kube_proxy_mode", "flannel_version"])
def test_variable_that_cannot_be_read_is_not_taken_for_dropped(name):
    cluster = plan({name: "nonsense"})
    assert (cluster.setting_problems[0].split()[0], cluster.planned) == (name, {})


def test_range_that_cannot_be_read_blocks_nothing_and_is_said():
    cluster = plan({"kube_pods_subnet": "nonsense"})
    assert (cluster.setting_problems, cluster.setting_notices[0].split()[0]) == ([], "kube_pods_subnet")


def test_add_on_that_others_installed_stays_and_its_version_is_said():
    world = World()
    world.is_flannel_ours = False
    assert world.due({"flannel_version": "0.29.0"}) == []
    (notice,) = world.planned({"flannel_version": "0.29.0"}).setting_notices
    assert notice.startswith("flannel_version is 0.29.0, but this collection did not install Flannel")
    assert world.planned({"flannel_version": "0.28.9"}).setting_notices == []
    theirs = plan({"calico_version": "3.32.1", "kube_proxy_mode": "ipvs"}, calico(is_ours=False))
    assert "calico" not in theirs.planned
    assert [notice.split()[0] for notice in theirs.setting_notices] == ["calico_version", "The"]


def test_calico_is_awaited_on_both_systems():
    cluster = plan({"calico_version": "3.32.1"}, calico())
    assert list(map(str, cluster.planned["calico"].differences)) == ["calico_version: 3.30.1 -> 3.32.1"]
    assert [(step["name"], step["images"][0]) for step in changes.change(cluster, "calico").steps[:-1]] == [
        ("calico-node", "quay.io/calico/node:v3.32.1"),
        ("calico-node-windows", "quay.io/calico/node-windows:v3.32.1"),
    ]


def test_calico_without_a_checksum_is_refused_before_any_change():
    assert "kube_checksums" in plan({"calico_version": "3.31.0"}, calico()).setting_problems[0]
    assert "calico_network_backend cannot" in plan({"calico_network_backend": "bird"}, calico()).setting_problems[0]


@pytest.mark.parametrize("junk", ["text", 5, True, ["text"], [{}], [None], {"v": "2"}, {"v": ["2"]}, {1: {}}])
@pytest.mark.parametrize(
    "place",
    [
        *(f"ClusterConfiguration.{key}" for key in ("apiServer", "etcd", "etcd.local", "networking", "dns.disabled")),
        *(f"ClusterConfiguration.apiServer.{key}" for key in ("extraArgs", "extraVolumes", "certSANs")),
        *("KubeletConfiguration.cgroupDriver", "KubeletConfiguration.readOnlyPort", "KubeProxyConfiguration.mode"),
    ],
)
def test_document_of_the_wrong_shape_is_left_for_kubeadm_to_refuse(place, junk):
    documents = reduce(lambda inner, key: {key: inner}, reversed(place.split(".")), junk)
    found = drift(Fleet(None, plan(extra(**documents)), {"cp-1": Host("cp-1")}))
    assert found.problems or found.steps or not leaves(documents)
