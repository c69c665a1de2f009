"""Nodes that were built with sig-windows-tools' scripts are taken over without a rejoin."""

import pytest

from tests.integration.upgrading import marked
from tests.integration.windows_hosts import daemon_pods, never_two_proxies, programs, state
from tests.lab.api import EVERY_TASK, eventually, is_ready

pytestmark = pytest.mark.slow

LAB = ("--version", "1.33.4", "--linux", "0", "--windows", "0")
OLD, NEW = "v1.32.3", "v1.33.4"
ADOPTED, NEIGHBOUR = "win-43", "win-44"
UPGRADE = ("upgrade-cluster.yml", "-e", "kube_max_unavailable=100%")
ADOPT = (*UPGRADE, "-e", "kube_windows_adopt=true")
NEW_RUNTIME = ("-e", "containerd_version=2.3.4")
UPSTREAM_DAEMONSETS = {"kube-system/kube-proxy-windows", "kube-flannel/kube-flannel-ds-windows-amd64"}
NSSM = r"C:\Program Files\nssm\nssm.exe"
TAINT = {"key": "team", "value": "billing", "effect": "NoSchedule"}


@pytest.fixture(scope="module", autouse=True)
def nodes_built_by_hand(lab):
    with lab.guest(ADOPTED), lab.guest(NEIGHBOUR):
        for host in (ADOPTED, NEIGHBOUR):
            lab.build_by_hand(host, OLD)
            lab.kubectl("label", "node", host, "team=billing")
            lab.kubectl("taint", "node", host, "team=billing:NoSchedule")
        yield


def running_versions(lab, name):
    info = lab.get("node", name)["status"]["nodeInfo"]
    return info["kubeletVersion"], info["containerRuntimeVersion"].removeprefix("containerd://")[:2]


def certificates(lab, host):
    return {path: digest for path, digest in state(lab, host)["files"].items() if "kubelet-client" in path}


@pytest.mark.parametrize("playbook", ["join-windows.yml", "upgrade-cluster.yml"])
def test_node_is_recognised_but_not_adopted_unasked(lab, playbook):
    before = state(lab, NEIGHBOUR)
    play = lab.view_of(NEIGHBOUR).playbook(playbook, "--limit", NEIGHBOUR)
    assert play.code
    assert play.says("kube_windows_adopt=true")
    after = state(lab, NEIGHBOUR)
    assert (after["services"], after["processes"]) == (before["services"], before["processes"])


def test_adopted_node_keeps_its_identity_and_can_then_be_upgraded(lab):
    uid, credentials = lab.get("node", ADOPTED)["metadata"]["uid"], certificates(lab, ADOPTED)
    neighbours = daemon_pods(lab, NEIGHBOUR)
    assert (running_versions(lab, ADOPTED), set(neighbours)) == ((OLD, "1."), UPSTREAM_DAEMONSETS)

    with never_two_proxies(lab, ADOPTED):
        lab.view_of(ADOPTED).playbook(*ADOPT, "--limit", ADOPTED, "-e", f"kube_version={OLD}").succeeded()

    node = lab.get("node", ADOPTED)
    assert (node["metadata"]["uid"], node["metadata"]["labels"]["team"]) == (uid, "billing")
    assert node["spec"]["taints"] == [TAINT]
    assert credentials
    assert certificates(lab, ADOPTED) == credentials
    assert running_versions(lab, ADOPTED) == (OLD, "1.")
    assert [len(programs(lab, ADOPTED, name)) for name in ("kubelet", "nssm", "flanneld")] == [1, 0, 1]
    assert [name for name in state(lab, ADOPTED)["services"] if "kubelet" in name] == ["kubelet"]
    assert not UPSTREAM_DAEMONSETS & set(daemon_pods(lab, ADOPTED))
    assert daemon_pods(lab, NEIGHBOUR) == neighbours

    lab.view_of(ADOPTED).playbook(*UPGRADE, "--limit", ADOPTED, *NEW_RUNTIME).succeeded()
    node = lab.get("node", ADOPTED)
    assert (node["metadata"]["uid"], node["spec"]["taints"]) == (uid, [TAINT])
    assert (running_versions(lab, ADOPTED), is_ready(lab.get("node", ADOPTED))) == ((NEW, "2."), True)
    # An upgrade never installs the admission policy, so the first join has that to do, and nothing on the host.
    assert (
        not lab.view_of(ADOPTED).playbook("join-windows.yml", env=EVERY_TASK).succeeded().says(f"changed: [{ADOPTED}]")
    )
    assert lab.view_of(ADOPTED).playbook("join-windows.yml").succeeded().changed == set()
    assert lab.get("node", ADOPTED)["spec"]["taints"] == [TAINT]


def test_failed_adoption_gives_the_node_back_as_it_was_built(lab):
    lab.fault(NEIGHBOUR, "bad-kubelet")
    before = state(lab, NEIGHBOUR)["services"]["kubelet"]["pid"]
    play = lab.view_of(NEIGHBOUR).playbook(*ADOPT, "--limit", NEIGHBOUR)
    assert play.code
    assert play.says(f"{NEIGHBOUR}: It was rolled back")
    assert (NEIGHBOUR in marked(lab), lab.get("node", NEIGHBOUR)["spec"].get("unschedulable")) == (False, None)

    host = state(lab, NEIGHBOUR)
    assert host["services"]["kubelet"]["image_path"] == NSSM
    assert host["services"]["kubelet"]["pid"] not in {0, before}
    assert r"C:\etc\cni\net.d\10-flannel.conf" in host["files"]
    eventually(lambda: set(daemon_pods(lab, NEIGHBOUR)) == UPSTREAM_DAEMONSETS)
    eventually(lambda: programs(lab, NEIGHBOUR, "kube-proxy") == [r"C:\hpc\kube-proxy.exe"])
    assert programs(lab, NEIGHBOUR, "kubelet") == [r"C:\k\kubelet.exe"]
    assert (running_versions(lab, NEIGHBOUR), is_ready(lab.get("node", NEIGHBOUR))) == ((OLD, "1."), True)


def test_one_run_adopts_a_node_and_moves_it_to_containerd_2(lab):
    lab.fault(NEIGHBOUR, "clear")
    uid = lab.get("node", NEIGHBOUR)["metadata"]["uid"]
    lab.view_of(NEIGHBOUR).playbook(*ADOPT, "--limit", NEIGHBOUR, *NEW_RUNTIME).succeeded()
    node = lab.get("node", NEIGHBOUR)
    assert (node["metadata"]["uid"], node["metadata"]["labels"]["team"]) == (uid, "billing")
    assert (running_versions(lab, NEIGHBOUR), is_ready(node), node["spec"]["taints"]) == ((NEW, "2."), True, [TAINT])
    assert [name for name in state(lab, NEIGHBOUR)["services"] if "kubelet" in name] == ["kubelet"]
    assert [len(programs(lab, NEIGHBOUR, name)) for name in ("kubelet", "nssm", "containerd")] == [1, 0, 1]
