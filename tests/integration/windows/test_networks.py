"""Each test gives the lab another pod network, and joins a fresh Windows host to it."""

import json

import pytest

from tests.lab import networks
from tests.lab.calico import windows

pytestmark = pytest.mark.slow
LAB = ("--linux", "1", "--windows", "0")
HOST = "win-31"
CONFIRMED = ("-e", "skip_confirmation=yes")


@pytest.fixture(scope="module", autouse=True)
def flannel_afterwards(lab):
    yield
    networks.replace(lab, "flannel")


@pytest.fixture
def guest(lab):
    with lab.guest(HOST) as view:
        lab.fault(HOST, "no-reboot-needed")
        yield view


def belongings(lab):
    return json.loads(lab.exec(HOST, "python3", "-m", "tests.lab.windows.system.inspect"))


def refusal(guest, *arguments):
    """The words with which a join is refused, having left the host as it was."""
    before = belongings(guest)
    play = guest.playbook("join-windows.yml", *arguments)
    assert (play.failed, belongings(guest)) == ({HOST}, before)
    return play.unfolded


def join(guest, *arguments):
    """Joins the host, sees a pod start on it, and gives what the host then holds."""
    guest.playbook("join-windows.yml", *arguments).succeeded()
    assert not guest.playbook("join-windows.yml", *arguments).succeeded().changed
    placed = {"spec": {"nodeName": HOST, "tolerations": [{"operator": "Exists"}]}}
    guest.kubectl("run", "on-windows", "--image=iis", f"--overrides={json.dumps(placed)}")
    guest.kubectl("wait", "--for=condition=Ready", "--timeout=60s", "pod/on-windows")
    guest.kubectl("delete", "pod", "on-windows", "--grace-period=1")
    return belongings(guest)


def hns_networks(held):
    return {network["Name"]: network["Type"] for network in held["hns"]["networks"]}


def source_addresses(held):
    return {item["Policies"][0]["SourceVIP"] for item in held["hns"]["policylists"]}


def endpoint_address(held, name):
    return next(found["IPAddress"] for found in held["hns"]["endpoints"] if found["Name"] == name)


def flannel_config(lab):
    return lab.get("configmap", "kube-flannel-cfg", "--namespace=kube-flannel")


def vxlan_devices(lab):
    links = {
        host: json.loads(lab.exec(host, *["ip", "-json", "-details", "link", "show", "type", "vxlan"]))
        for host in lab.hosts("cp", "linux")
    }
    return {
        (link["ifname"], link["linkinfo"]["info_data"]["port"]) for found in links.values() for link in found if link
    }


def test_stock_flannel_is_refused_then_changed_after_confirmation_and_then_takes_windows(lab, guest, tmp_path):
    networks.replace(lab, "flannel-stock")
    stock = flannel_config(lab)
    assert "change-flannel-port.yml" in refusal(guest)

    unconfirmed = lab.playbook("change-flannel-port.yml")
    assert unconfirmed.code and "OUTAGE" in unconfirmed.output
    assert '"VNI": 4096' in lab.playbook("change-flannel-port.yml", "--check", "--diff").succeeded().output
    assert (flannel_config(lab), vxlan_devices(lab)) == (stock, {("flannel.1", 8472)})

    # A change that is cut short holds up joins until the playbook has finished it.
    task = {"mixedfleet.kubeadm.kube_flannel_port": {"timeout": 0}}
    (tmp_path / "impatient.yml").write_text(json.dumps([{"hosts": "cp-1", "gather_facts": False, "tasks": [task]}]))
    assert "still cut off" in lab.playbook(tmp_path / "impatient.yml").output
    assert "cut short" in refusal(guest)

    assert lab.playbook("change-flannel-port.yml", *CONFIRMED).succeeded().changed
    assert vxlan_devices(lab) == {("flannel.4096", 4789)}
    assert not lab.playbook("change-flannel-port.yml").succeeded().changed
    far_end = lab.get("node", "linux-1")["spec"]["podCIDR"].partition("/")[0]
    assert "SSH-2.0" in lab.exec("cp-1", "bash", "-c", f"timeout 5 head -1 </dev/tcp/{far_end}/22")
    assert hns_networks(join(guest)) == {"flannel.4096": "Overlay"}


def test_flannel_host_gw_gets_a_bridge_and_no_vxlan_port(lab, guest):
    networks.replace(lab, "flannel-host-gw")
    held = join(guest)
    assert hns_networks(held) == {"cbr0": "L2Bridge"}
    assert "mixedfleet-vxlan" not in held["firewall"]


def test_calico_with_ipip_is_refused_and_its_way_out_leads_to_a_node_that_can_leave_again(lab, guest):
    networks.replace(lab, "calico-ipip")
    assert "default-ipv4-ippool (10.244.0.0/16) uses IPIP" in refusal(guest)

    way_out = {"bgp": "Disabled", "ipPools": [{"cidr": "10.244.0.0/16", "encapsulation": "VXLAN"}]}
    lab.kubectl(
        "patch", "installation", "default", "--type=merge", "-p", json.dumps({"spec": {"calicoNetwork": way_out}})
    )
    installation = lab.get("installation", "default")
    assert "windowsDataplane" in guest.playbook("join-windows.yml", "--check", "--diff").succeeded().output
    assert lab.get("installation", "default") == installation

    held = join(guest)
    assert hns_networks(held) == {"Calico": "Overlay", "External": "Overlay"}
    assert source_addresses(held) == {endpoint_address(held, "Calico_ep")}

    guest.playbook("remove-node.yml", "-e", f"node={HOST}", *CONFIRMED).succeeded()
    left = belongings(guest)
    assert (hns_networks(left), [path for path in left["files"] if "calico" in path.lower()]) == ({}, [])
    assert "overlaytraffic4789udp" in set(map(str.lower, held["firewall"])) - set(map(str.lower, left["firewall"]))


def test_calico_with_bgp_gets_windows_routing(lab, guest):
    networks.replace(lab, "calico-bgp")
    lab.fault(HOST, "clear")
    held = join(guest)
    assert hns_networks(held) == {"Calico": "L2Bridge", "External": "L2Bridge"}
    assert (held["services"]["RemoteAccess"]["state"], held["firewall"]["mixedfleet-bgp"]["LocalPort"]) == (
        "Running",
        ["179"],
    )


def test_calico_from_manifests_gets_a_daemonset_only_on_request_and_keeps_it_through_an_upgrade(lab, guest):
    networks.replace(lab, "calico-manifests")
    assert "calico_ipam_strictaffinity" in refusal(guest)
    held = join(guest, "-e", "kube_windows_calico_daemonset=yes", "-e", "kube_version=1.32.3")
    assert source_addresses(held) == {endpoint_address(held, "Calico_ep")}

    version = lab.get("node", "cp-1")["status"]["nodeInfo"]["kubeletVersion"]
    guest.playbook("upgrade-cluster.yml", "--limit", HOST, "-e", f"kube_version={version}").succeeded()
    assert lab.get("node", HOST)["status"]["nodeInfo"]["kubeletVersion"] == version


def test_own_manifests_are_applied_and_awaited(lab, guest, tmp_path):
    networks.replace(lab, "calico-manifests")
    lab.kubectl("patch", "ipamconfig", "default", "--type=merge", "-p", '{"spec": {"strictAffinity": true}}')
    endpoint = {"KUBERNETES_SERVICE_HOST": lab.address("cp-1"), "KUBERNETES_SERVICE_PORT": "6443"}
    config, daemonset = windows.render("kube-system", "vxlan", ["10.96.0.0/12"], endpoint)
    daemonset["metadata"]["name"] = "our-own-network"
    (tmp_path / "cni.yml").write_text(f"{json.dumps(config)}\n---\n{json.dumps(daemonset)}")
    variables = {
        "kube_network_plugin": "cni",
        "kube_windows_cni_manifests": str(tmp_path / "cni.yml"),
        "kube_windows_cni_network": "Calico",
        "kube_windows_cni_source_endpoint": "Calico_ep",
        "kube_windows_cni_ports": "4789/udp",
    }
    try:
        lab.fault(HOST, "no-network")
        broken = guest.playbook("join-windows.yml", "-e", json.dumps(variables))
        assert broken.failed == {HOST} and "kube-system/our-own-network" in broken.output
        lab.fault(HOST, "clear")
        held = join(guest, "-e", json.dumps(variables))
        assert held["firewall"]["mixedfleet-cni-udp-4789"]["LocalPort"] == ["4789"]
    finally:
        lab.kubectl("delete", "daemonset", "our-own-network", "--namespace=kube-system", "--ignore-not-found")


def test_cilium_is_refused_by_name(lab, guest):
    networks.replace(lab, "none")
    pod = {"nodeSelector": {"lab.test/absent": "true"}, "containers": [{"name": "agent", "image": "cilium"}]}
    networks.apply(lab, [windows.workload("DaemonSet", "cilium", "kube-system", pod)])
    try:
        assert "Cilium, which does not run on Windows" in refusal(guest)
    finally:
        lab.kubectl("delete", "daemonset", "cilium", "--namespace=kube-system")


def test_cluster_yml_installs_calico_where_there_is_no_network_and_windows_joins_it(lab, guest):
    networks.replace(lab, "none")
    lab.kubectl("wait", "--for=condition=Ready=false", "--timeout=120s", "nodes", "--all")
    guest.playbook("cluster.yml", "-e", "kube_network_plugin=calico").succeeded()
    assert hns_networks(belongings(guest)) == {"Calico": "Overlay", "External": "Overlay"}
