"""Where a Windows node's virtual switch lands, and what starts before it is ready."""

import json

import pytest

from tests.integration.windows_hosts import state, ways_to_pods
from tests.lab import networks
from tests.lab.api import eventually

pytestmark = pytest.mark.slow
LAB = ("--linux", "0", "--windows", "0")
HOST = "win-32"
TWO_ADAPTERS = {
    "adapter_names": ["R\N{LATIN SMALL LETTER E WITH ACUTE}seau d'entreprise", "Backup"],
    "second_address": "192.168.50.11/24",
}


@pytest.fixture(scope="module", autouse=True)
def flannel_afterwards(lab):
    yield
    networks.replace(lab, "flannel")


@pytest.fixture
def guest(lab):
    with lab.guest(HOST) as view:
        yield view


def join(guest, *arguments):
    guest.fault(HOST, "no-reboot-needed")
    return guest.playbook("join-windows.yml", *arguments)


def switches(guest):
    return {network["ManagementIP"] for network in state(guest, HOST)["hns"]["networks"]}


def network_ids(guest):
    return {network["ID"] for network in state(guest, HOST)["hns"]["networks"] if network["Name"] == "Calico"}


def test_kube_proxy_starts_only_when_the_routes_to_other_nodes_exist(lab, guest):
    guest.fault(HOST, "slow-routes")
    join(guest).succeeded()
    eventually(lambda: ways_to_pods(guest, HOST))
    assert ways_to_pods(guest, HOST) == {lab.address("cp-1")}


def test_host_gw_puts_the_switch_on_the_nodes_adapter_and_a_removal_takes_it_away(lab, guest):
    networks.replace(lab, "flannel-host-gw")
    guest.remake(HOST, **TWO_ADAPTERS)
    join(guest).succeeded()
    assert switches(guest) == {lab.address(HOST)}

    guest.playbook("remove-node.yml", "-e", f"node={HOST}", "-e", "skip_confirmation=yes").succeeded()
    assert switches(guest) == set()


def test_calico_from_manifests_puts_the_switch_on_the_nodes_adapter(lab, guest):
    networks.replace(lab, "calico-manifests")
    guest.remake(HOST, **TWO_ADAPTERS)
    join(guest, "-e", "kube_windows_calico_daemonset=yes").succeeded()
    assert switches(guest) == {lab.address(HOST)}


def test_pod_that_started_before_calico_after_a_boot_gets_its_network_back(lab, guest):
    def is_attached():
        address = guest.get("pod", "early")["status"].get("podIP")
        return address in [found["IPAddress"] for found in state(guest, HOST)["hns"]["endpoints"]]

    networks.replace(lab, "calico")
    join(guest).succeeded()
    placed = {"spec": {"nodeName": HOST, "tolerations": [{"operator": "Exists"}]}}
    guest.kubectl("run", "early", "--image=iis", f"--overrides={json.dumps(placed)}")
    eventually(is_attached)
    before = network_ids(guest)

    guest.fault(HOST, "slow-routes")
    guest.stop(HOST)
    guest.start(HOST)

    eventually(lambda: network_ids(guest) - before, 120)
    eventually(is_attached)
    eventually(lambda: ways_to_pods(guest, HOST), 90)
    assert ways_to_pods(guest, HOST) == {lab.address("cp-1")}


def test_calicos_operator_must_name_the_adapter_of_a_host_that_has_two(lab, guest):
    networks.replace(lab, "calico")
    guest.remake(HOST, **TWO_ADAPTERS)
    refused = join(guest)
    assert (refused.failed, switches(guest)) == ({HOST}, set())
    assert "vxlanAdapter" in refused.unfolded

    spec = {
        "windowsNodes": {"vxlanAdapter": TWO_ADAPTERS["adapter_names"][0]},
        "calicoNetwork": {"nodeAddressAutodetectionV4": {"kubernetes": "NodeInternalIP"}},
    }
    lab.kubectl("patch", "installation", "default", "--type=merge", "-p", json.dumps({"spec": spec}))
    join(guest).succeeded()
    assert switches(guest) == {lab.address(HOST)}
