import json
import shlex

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Network
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.merging import merged
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.facts import Address
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.plans import reset

from tests.unit.plugin_utils.windows.host import Host, join
from tests.unit.plugin_utils.windows.networks.test_calico import by_operator, from_manifests
from tests.unit.plugin_utils.windows.test_preflight import problems
from tests.unit.plugin_utils.windows.world import ADDRESS, cluster, flannel

HOST_GW = cluster(network=flannel({"Type": "host-gw"}))
BACKUP = Address("198.51.100.7", 24, "Backup")
GATEWAY = Address("198.51.100.7", 24, "Backup", has_default_route=True)
BY_NODE_ADDRESS = {"calicoNetwork": {"nodeAddressAutodetectionV4": {"kubernetes": "NodeInternalIP"}}}


class Wired(Host):
    def __init__(self, *more, own="Ethernet"):
        super().__init__()
        self.addresses = [self.addresses[0], Address(ADDRESS, 24, own, has_default_route=True), *more]
        self.switched = []

    def do_virtual_switch(self, name, address, request):
        assert not self.pod_networks
        self.pod_networks.append(name)
        self.switched.append(json.loads(request)["NetworkAdapterName"])


def calico(objects):
    return cluster(network=Network("calico", objects=objects))


@pytest.mark.parametrize(
    ("host", "within", "variables", "switched"),
    [
        (Wired(BACKUP), HOST_GW, {}, ["Ethernet"]),
        (Wired(BACKUP), HOST_GW, {"ip": BACKUP.address}, ["Backup"]),
        (Wired(BACKUP), HOST_GW, {"kube_node_cidr": "198.51.100.0/24"}, ["Backup"]),
        (Wired(Address("169.254.3.4", 16, "Unplugged")), HOST_GW, {}, ["Ethernet"]),
        (Wired(), HOST_GW, {}, []),
        (Wired(Address("172.20.0.1", 20, "vEthernet (nat)")), HOST_GW, {}, []),
        (Wired(BACKUP, own="vEthernet (Ethernet)"), HOST_GW, {}, []),
        (Wired(BACKUP), cluster(), {}, []),
    ],
)
def test_switch_is_made_on_the_nodes_adapter_wherever_hns_would_have_to_guess(host, within, variables, switched):
    assert join(host, within, **variables).switched == switched


def test_reset_removes_the_network_that_holds_the_switch():
    host = join(Wired(BACKUP), HOST_GW)
    removed = [step.arguments["name"] for step in reset.reset(host.facts()).steps if step.do == "remove_pod_network"]
    assert "mixedfleet-switch" in removed


def test_lines_to_paste_for_calicos_operator_are_all_that_a_host_with_two_gateways_needs():
    host, spec = Wired(GATEWAY, own="Bob's LAN"), {}
    found = problems(host, calico(by_operator()))
    for problem in found:
        spec = merged(spec, json.loads(shlex.split(problem[problem.index("kubectl ") :])[-1])["spec"])

    assert (len(found), spec["windowsNodes"]) == (2, {"vxlanAdapter": "Bob's LAN"})
    assert problems(host, calico(by_operator(spec=spec))) == []


@pytest.mark.parametrize(
    ("host", "objects", "words"),
    [
        (Wired(GATEWAY), by_operator("None", "Enabled", BY_NODE_ADDRESS), "With BGP it cannot be told"),
        (Wired(GATEWAY), from_manifests({}, "bird"), "With BGP it cannot be told"),
        (Wired(), by_operator(spec={"windowsNodes": {"vxlanAdapter": "LAN"}}), "-Name 'Ethernet' -NewName 'LAN'"),
        (
            Wired(BACKUP),
            by_operator(spec={**BY_NODE_ADDRESS, "windowsNodes": {"vxlanAdapter": "Backup"}}),
            f"{ADDRESS} is on Ethernet",
        ),
    ],
)
def test_host_whose_switch_calico_could_misplace_is_refused(host, objects, words):
    (problem,) = problems(host, calico(objects), kube_windows_calico_daemonset=True)
    assert words in problem


@pytest.mark.parametrize(
    ("host", "objects"),
    [
        (Wired(BACKUP), by_operator()),
        (Wired(BACKUP), by_operator("None", "Enabled")),
        (Wired(GATEWAY), from_manifests()),
        (Wired(own="vEthernet (Ethernet)"), by_operator(spec={"windowsNodes": {"vxlanAdapter": "ethernet"}})),
        (Wired(BACKUP), by_operator(spec={"windowsNodes": {"vxlanAdapter": "Backup"}})),
    ],
)
def test_host_whose_adapter_is_clear_to_calico_is_not_refused(host, objects):
    assert problems(host, calico(objects), kube_windows_calico_daemonset=True) == []


def test_node_that_has_joined_is_never_refused_for_its_adapters():
    host = join(Wired(), calico(by_operator()))
    host.addresses.append(GATEWAY)
    assert problems(host, calico(by_operator())) == []
