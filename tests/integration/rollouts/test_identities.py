"""Which machine a removal touches, and what one that was not reset can still do. The tests run in order."""

import json

import pytest

from tests.integration.upgrading import cordoned, nodes
from tests.integration.windows_hosts import state
from tests.lab.api import eventually, is_ready

pytestmark = pytest.mark.slow
LAB = ("--linux", "1", "--windows", "1")
SETTINGS = ("-e", "skip_confirmation=yes", "-e", "kube_proxy_windows_mode=service")
WORKERS = ("linux-1", "win-1")


@pytest.fixture(scope="module", autouse=True)
def joined(lab):
    lab.playbook("join-windows.yml", *SETTINGS).succeeded()


def may_proxy(lab, node):
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"}
    attributes = {"group": "discovery.k8s.io", "resource": "endpointslices", "verb": "watch"}
    review["spec"] = {"user": f"system:node:{node}", "groups": ["system:nodes"], "resourceAttributes": attributes}
    answer = lab.kubectl("create", "--filename=-", "--output=json", stdin=json.dumps(review))
    return json.loads(answer)["status"]["allowed"]


def assert_refused(lab, play):
    assert (bool(play.code), play.changed) == (True, set())
    assert (sorted(nodes(lab)), cordoned(lab, "")) == (["cp-1", *WORKERS], [])


@pytest.mark.parametrize("command", [("remove-node.yml", "-e", "node=linux-9,win-9"), ("reset.yml",)], ids=str)
def test_stale_address_does_not_wipe_the_node_that_has_it_now(lab, tmp_path, command):
    stale = {
        "kube_node": {"hosts": {"linux-9": {"ansible_host": lab.address("linux-1")}}},
        "kube_windows": {"hosts": {"win-9": {"ansible_host": lab.address("win-1")}}},
    }
    (tmp_path / "stale.json").write_text(json.dumps(stale))
    play = lab.playbook(*command, "-i", tmp_path / "stale.json", *SETTINGS)
    assert_refused(lab, play)
    assert play.says("linux-9: the machine that answers is the node linux-1")
    assert play.says("win-9: the machine that answers is the node win-1")


def test_reset_of_the_fleet_spares_every_host_when_one_is_of_another_cluster(lab):
    ca = "/c/etc/kubernetes/pki/ca.crt"
    own = lab.exec("win-1", "cat", ca)
    lab.exec("win-1", "tee", ca, stdin=lab.site_ca.read_text())
    try:
        play = lab.playbook("reset.yml", *SETTINGS)
    finally:
        lab.exec("win-1", "tee", ca, stdin=own)
    assert_refused(lab, play)
    assert play.says("win-1: it belongs to another cluster than cp-1")


def test_hosts_removed_while_dead_stay_out_when_they_wake(lab):
    assert may_proxy(lab, "win-1")
    for host in WORKERS:
        lab.stop(host)
    lost = {"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}}
    for host in WORKERS:
        lab.kubectl("patch", "node", host, "--subresource=status", "--patch", json.dumps(lost))
    lab.playbook("remove-node.yml", "-e", f"node={','.join(WORKERS)}", "-e", "reset_nodes=false", *SETTINGS).succeeded()
    for host in WORKERS:
        lab.start(host)

    eventually(lambda: "was removed from this" in lab.exec("linux-1", "journalctl", "--unit=kubelet", "--lines=300"))
    eventually(lambda: "was removed from this" in lab.exec("win-1", "cat", "/c/var/log/kubelet/kubelet.log"))
    assert list(nodes(lab)) == ["cp-1"]
    assert {pod["spec"].get("nodeName") for pod in lab.get("pods", "--all-namespaces")["items"]}.isdisjoint(WORKERS)
    assert not may_proxy(lab, "win-1")


def test_inventory_joins_them_again(lab):
    lab.playbook("cluster.yml", *SETTINGS).succeeded()
    assert all(is_ready(lab.get("node", host)) for host in WORKERS)
    assert state(lab, "win-1")["services"]["kube-proxy"]["state"] == "Running"
    assert state(lab, "win-1")["hns"]["policylists"]
