import json

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Network
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal

from tests.unit.plugin_utils.windows.host import wanted
from tests.unit.plugin_utils.windows.world import ADDRESS, VXLAN, cluster, flannel

ANNOUNCES_VNI_1 = Node("linux-1", annotations={"flannel.alpha.coreos.com/backend-data": '{"VNI": 1}'})


def start_settings(name, backend):
    return json.loads(wanted(cluster(network=flannel(backend))).files[rf"C:\k\config\{name}.json"])


def cni(backend):
    document = json.loads(start_settings("flannel", backend)["cni_file"]["text"])
    delegate = document["plugins"][0]["delegate"]
    policies = [(policy["value"]["Type"], policy["value"]["Settings"]) for policy in delegate["policies"]]
    return (document["name"], delegate["type"], delegate["apiVersion"]), policies


@pytest.mark.parametrize(
    ("fields", "cause", "remedy"),
    [
        ({"network": flannel({"Type": "vxlan"})}, "VNI 1 and port 8472", "4789"),
        ({"network": flannel(VXLAN | {"VNI": 4095})}, "VNI 4095", "4096"),
        ({"network": flannel(VXLAN | {"Port": 0})}, "port 8472", "4789"),
        ({"network": flannel(VXLAN | {"DirectRouting": True})}, "DirectRouting", "kube-flannel/kube-flannel-cfg"),
        ({"network": flannel({"Type": "wireguard"})}, "wireguard", "host-gw"),
        ({"network": flannel(VXLAN, EnableIPv6=True)}, "EnableIPv6", "IPv4"),
        ({"nodes": {"linux-1": ANNOUNCES_VNI_1}}, "linux-1", "change-flannel-port.yml"),
        ({"pod_cidr": ""}, "does not allocate pod ranges", "podSubnet"),
        ({"network": Network("flannel")}, "net-conf.json", "Install Flannel"),
        ({"network": Network()}, "No pod network", "Install"),
    ],
)
def test_network_that_windows_cannot_use_is_refused_with_the_change_to_make(fields, cause, remedy):
    with pytest.raises(Refusal) as refusal:
        wanted(cluster(**fields))
    (problem,) = refusal.value.problems
    assert cause in problem
    assert remedy in problem


def test_backend_variable_never_overrides_the_cluster():
    with pytest.raises(Refusal, match="flannel_backend_type is host-gw"):
        wanted(flannel_backend_type="host-gw")


def test_overlay_keeps_cluster_traffic_untranslated_and_routes_services():
    assert cni(VXLAN) == (
        ("flannel.4096", "win-overlay", 2),
        [
            ("OutBoundNAT", {"Exceptions": ["10.244.0.0/16", "10.96.0.0/12"]}),
            ("SDNRoute", {"DestinationPrefix": "10.96.0.0/12", "NeedEncap": True}),
            ("ProviderAddress", {"ProviderAddress": ADDRESS}),
        ],
    )


def test_bridge_also_spares_the_node_network_and_routes_to_its_own_host():
    assert cni({"Type": "host-gw"}) == (
        ("cbr0", "win-bridge", 2),
        [
            ("OutBoundNAT", {"Exceptions": ["10.244.0.0/16", "10.96.0.0/12", "192.0.2.0/24"]}),
            ("SDNRoute", {"DestinationPrefix": "10.96.0.0/12", "NeedEncap": True}),
            ("SDNRoute", {"DestinationPrefix": f"{ADDRESS}/32", "NeedEncap": True}),
        ],
    )


@pytest.mark.parametrize(
    ("backend", "name", "is_overlay"),
    [({"type": "vxlan", "vni": 5000, "port": 4789}, "flannel.5000", True), ({"Type": "host-gw"}, "cbr0", False)],
)
def test_kube_proxy_and_the_cni_agree_on_the_network(backend, name, is_overlay):
    proxy = start_settings("kube-proxy", backend)
    assert cni(backend)[0][0] == name
    assert f"--network-name={name}" in proxy["arguments"].split()
    assert bool(proxy["source_address"]) is is_overlay
    assert "feature-gates" not in proxy["arguments"]
    assert "https://192.0.2.10:6443" in proxy["kubeconfig"]["text"]
