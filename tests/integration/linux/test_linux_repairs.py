"""cluster.yml turns a broken Linux worker back into a working node, and touches no other."""

from __future__ import annotations

import ipaddress
import json

import pytest

from tests.integration.linux_hosts import (
    is_in_service,
    kubelet_process,
    node,
    run_pod,
    secrets_left,
    sh,
    variables,
)
from tests.lab.api import eventually

pytestmark = pytest.mark.slow
LAB = ("--windows", "0", "--linux", "1")
CERTIFICATE = "/var/lib/kubelet/pki/kubelet-client-current.pem"


@pytest.fixture
def worker():
    return "linux-1"


def converge(lab, worker, *arguments):
    return lab.playbook("cluster.yml", "--limit", worker, *arguments)


def assert_works(lab, worker):
    assert is_in_service(lab, worker)
    address = run_pod(lab, "repaired", worker)["status"]["podIP"]
    assert ipaddress.ip_address(address) in ipaddress.ip_network(node(lab, worker)["spec"]["podCIDR"])
    lab.kubectl("delete", "pod", "repaired")
    assert not sh(lab, worker, "ls /etc/kubernetes").count("bootstrap")


def test_a_working_node_is_left_alone_if_the_mirror_lacks_its_new_containerd(lab, worker):
    before = kubelet_process(lab, worker)

    play = converge(lab, worker, variables(containerd_version="9.9.9", containerd_extra_config={"oom_score": 5}))

    assert (play.says("The mirror has no"), play.changed) == (True, set())
    assert kubelet_process(lab, worker) == before


def test_a_deleted_node_registers_again_and_uses_its_new_pod_range(lab, worker):
    run_pod(lab, "repaired", worker)
    old_range = node(lab, worker)["spec"]["podCIDR"]
    lab.kubectl("delete", "node", worker)
    squatter = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "squatter"}, "spec": {"podCIDR": old_range}}
    lab.kubectl("create", "--filename=-", stdin=json.dumps(squatter))

    play = converge(lab, worker)

    lab.kubectl("delete", "node", "squatter")
    play.succeeded()
    assert node(lab, worker)["spec"]["podCIDR"] != old_range
    assert_works(lab, worker)


def test_an_expired_certificate_is_replaced_and_the_pods_keep_running(lab, worker):
    container = run_pod(lab, "survivor", worker)["status"]["containerStatuses"][0]["containerID"]
    request = sh(lab, worker, f"openssl x509 -x509toreq -in {CERTIFICATE} -key {CERTIFICATE}")
    sign = "openssl x509 -req -days -1 -CA /etc/kubernetes/pki/ca.crt -CAkey /etc/kubernetes/pki/ca.key 2>/dev/null"
    expired = lab.exec("cp-1", "sh", "-c", sign, stdin=request)
    key = sh(lab, worker, f"openssl ec -in {CERTIFICATE} 2>/dev/null")
    lab.exec(worker, "sh", "-c", f"cat >{CERTIFICATE}; systemctl restart kubelet", stdin=f"{expired}\n{key}\n")

    play = converge(lab, worker).succeeded()

    assert play.says("get a new kubelet certificate")
    assert "will not expire" in sh(lab, worker, f"openssl x509 -checkend 86400 -in {CERTIFICATE}")
    assert lab.get("pod", "survivor")["status"]["containerStatuses"][0]["containerID"] == container
    lab.kubectl("delete", "pod", "survivor")
    assert_works(lab, worker)


def test_a_reimaged_host_takes_over_its_node_while_that_still_reads_ready(lab, worker):
    lab.kubectl("label", "node", worker, "team=shop", "--overwrite")
    lab.reimage(worker)

    converge(lab, worker).succeeded()

    assert node(lab, worker)["metadata"]["labels"]["team"] == "shop"
    assert_works(lab, worker)
    assert not secrets_left(lab)


def test_reset_spares_a_volume_that_will_not_unmount_and_the_host_can_join_again(lab, worker):
    volume = "/var/lib/kubelet/plugins/my volume"
    sh(lab, worker, f"mkdir -p /srv/data '{volume}'; echo precious >/srv/data/file; mount --bind /srv/data '{volume}'")
    sh(lab, worker, f"systemd-run --unit=busy --working-directory='{volume}' sleep 600")
    removal = ("remove-node.yml", variables(node=worker, skip_confirmation=True))

    refused = lab.playbook(*removal)

    assert refused.says(f"{volume} is still mounted")
    assert sh(lab, worker, "cat /srv/data/file; ls /etc/kubernetes/kubelet.conf").split()[0] == "precious"

    sh(lab, worker, "systemctl stop busy")
    lab.playbook(*removal).succeeded()

    assert sh(lab, worker, "cat /srv/data/file") == "precious"
    ours = "/usr/local/bin /usr/local/sbin /opt /var/lib/kubelet /var/lib/mixedfleet /etc/kubernetes /etc/containerd"
    assert not sh(lab, worker, f"find {ours} -type f 2>/dev/null; pgrep -a 'kube|containerd|flannel|pause'; true")
    assert "KUBE-" not in sh(lab, worker, "iptables-save")

    converge(lab, worker).succeeded()
    eventually(lambda: is_in_service(lab, worker))
    assert_works(lab, worker)
