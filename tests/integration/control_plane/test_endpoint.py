"""A cluster that publishes its first control-plane host, as kubespray's does, and later a load balancer."""

import json

import pytest

from tests.lab.api import is_ready

pytestmark = pytest.mark.slow
LAB = ("--control-planes", "2", "--linux", "0", "--windows", "1")
FIRST, BALANCER = "10.77.0.11:6443", "10.77.0.1:6443"
SETTINGS = ("-e", "kube_max_unavailable=100%", "-e", "kube_proxy_windows_mode=service")
REMOVAL = ("remove-node.yml", "-e", "node=cp-1", "--check")


def publish(lab, old, new):
    place = ("configmap", "cluster-info", "--namespace=kube-public")
    data = {"kubeconfig": lab.get(*place)["data"]["kubeconfig"].replace(old, new)}
    lab.kubectl("patch", *place, "--patch", json.dumps({"data": data}))


def test_join_and_upgrade_name_the_one_host_that_windows_nodes_depend_on(lab):
    publish(lab, BALANCER, FIRST)
    for command in (("join-windows.yml",), ("upgrade-cluster.yml", "--check")):
        assert lab.playbook(*command, *SETTINGS).succeeded().says(f"{FIRST}, which is cp-1 alone")


def test_that_host_may_leave_only_when_the_kubelets_have_followed_the_endpoint(lab):
    publish(lab, FIRST, BALANCER)
    refused = lab.playbook(*REMOVAL)
    assert refused.code
    assert refused.says("cp-1: the kubelets of win-1 still reach the cluster through it")

    assert not lab.playbook("upgrade-cluster.yml", "--limit", "kube_windows", *SETTINGS).succeeded().says("cp-1 alone")

    assert BALANCER in lab.exec("win-1", "cat", "/c/etc/kubernetes/kubelet.conf")
    assert is_ready(lab.get("node", "win-1"))
    lab.playbook(*REMOVAL).succeeded()
