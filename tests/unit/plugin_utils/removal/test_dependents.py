import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import CONTROL_PLANE_LABEL
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.endpoint import sole_holder
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.matching import Listing
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.removal import dependents
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.removal.mix_ups import Leaver

from tests.unit.plugin_utils.windows.world import cluster

FIRST, BALANCER = "https://192.0.2.10:6443", "https://192.0.2.1:6443"
NODES = [
    Node("cp-1", address="192.0.2.10", labels={CONTROL_PLANE_LABEL: ""}),
    Node("cp-2", address="192.0.2.11", labels={CONTROL_PLANE_LABEL: ""}),
    Node("linux-1"),
    Node("win-1", "windows"),
]
DNS = {"first.example": ["192.0.2.10"], "all.example": ["192.0.2.10", "192.0.2.11"]}
CP_1 = Leaver(Listing("cp-1", access_ip="198.51.100.10"), "cp-1")


def resolver(name):
    return DNS.get(name, [])


def published(url):
    return cluster(api_server=url, nodes={node.name: node for node in NODES})


def refusals(url, *leavers, **servers):
    by_node = {name.replace("_", "-"): server for name, server in servers.items()}
    return list(dependents.problems(leavers or [CP_1], published(url), by_node, resolver))


@pytest.mark.parametrize("host", ["192.0.2.10", "CP-1", "cp-1.corp.example", "first.example", "198.51.100.10"])
def test_host_that_is_the_endpoint_under_any_of_its_names_may_not_leave(host):
    (problem,) = refusals(f"https://{host}:6443")
    assert "which is this host's own address" in problem


@pytest.mark.parametrize("host", ["192.0.2.1", "all.example", "unknown.example", "cp-10"])
def test_host_behind_a_stable_endpoint_may_leave(host):
    url = f"https://{host}:6443"
    assert refusals(url, win_1=url, linux_1="https://127.0.0.1:6443", cp_2="https://192.0.2.11:6443") == []


def test_host_may_not_leave_while_kubelets_keep_its_address_after_the_endpoint_moved():
    windows, linux = refusals(BALANCER, win_1=FIRST, linux_1=FIRST)
    assert "the kubelets of win-1 still" in windows
    assert f"server: {BALANCER}" in linux


@pytest.mark.parametrize("loopback", ["127.0.0.1", "localhost"])
def test_kubelet_with_a_local_proxy_does_not_depend_on_a_host_that_ansible_reaches_through_a_tunnel(loopback):
    tunnelled = Leaver(Listing("cp-1", ansible_host=loopback), "cp-1")
    assert refusals(BALANCER, tunnelled, linux_1=f"https://{loopback}:6443") == []


def test_node_that_leaves_too_depends_on_nothing():
    assert refusals(BALANCER, CP_1, Leaver(Listing("win-1"), "win-1"), win_1=FIRST) == []


def test_nodes_that_could_not_be_asked_are_named_when_a_control_plane_host_leaves():
    (warning,) = dependents.warnings([CP_1], published(BALANCER), {"cp-2": BALANCER, "linux-1": BALANCER})
    assert warning.startswith("win-1: ")
    assert list(dependents.warnings([Leaver(Listing("win-1"), "win-1")], published(BALANCER), {})) == []


def test_one_host_of_several_is_named_as_the_endpoint_and_an_only_host_is_not():
    hosts = ("192.0.2.10", "first.example", "all.example", "192.0.2.1")
    assert [sole_holder(f"https://{host}:6443", NODES, resolver) for host in hosts] == ["cp-1", "cp-1", "", ""]
    assert sole_holder(FIRST, NODES[:1], resolver) == ""
