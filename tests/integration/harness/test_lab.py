"""The lab keeps the promises that the other tests lean on."""

from __future__ import annotations

import hashlib
import json

import pytest

from tests.lab.api import eventually
from tests.lab.layout import MIRROR_URL, kubernetes_program
from tests.lab.shell import LabError

pytestmark = pytest.mark.slow
LAB = ("--windows", "1", "--install", "mixed", "--version", "1.34.3", "--worker-version", "1.33.4")
KUBECTL = f"{MIRROR_URL}/dl.k8s.io/release/v1.34.3/bin/linux/amd64/kubectl"
NETWORK_CHECK = """
apiVersion: v1
kind: List
items:
  - apiVersion: v1
    kind: Pod
    metadata: {name: lab-server, labels: {app: lab-server}}
    spec:
      nodeName: cp-1
      terminationGracePeriodSeconds: 0
      containers: [{name: main, image: busybox, command: [httpd, -f, -h, /etc]}]
  - apiVersion: v1
    kind: Pod
    metadata: {name: lab-client}
    spec:
      nodeName: linux-1
      terminationGracePeriodSeconds: 0
      containers: [{name: main, image: busybox, command: [sleep, "600"]}]
  - apiVersion: v1
    kind: Service
    metadata: {name: lab-server}
    spec: {selector: {app: lab-server}, ports: [{port: 80}]}
"""


def download_hash(lab):
    return lab.exec("linux-1", "bash", "-o", "pipefail", "-c", f"curl -fsS {KUBECTL} | sha256sum").split()[0]


def test_cluster_starts_with_no_bootstrap_token(lab):
    assert lab.exec("cp-1", "kubeadm", "token", "list") == ""


def test_pod_reaches_a_service_on_another_host_by_name(lab):
    lab.kubectl("apply", "--filename=-", stdin=NETWORK_CHECK)
    fetch = ("exec", "lab-client", "--", "timeout", "3", "wget", "-qO-", "http://lab-server/hostname")
    try:
        eventually(lambda: lab.kubectl(*fetch) == "lab-server\n")
    finally:
        lab.kubectl("delete", "--filename=-", stdin=NETWORK_CHECK)


def test_slow_pull_of_a_linux_host_waits_in_the_registry_and_only_the_first_time(lab, fault):
    pull = ("linux-1", "ctr", "--namespace=slow", "images", "pull", "--local", "ghcr.io/lab/busybox:slow")
    fault("linux-1", "slow-pulls")
    for dummy in range(2):
        lab.exec(*pull)
        assert lab.strikes("linux-1") == 1


def test_flannel_publishes_a_vni_that_windows_can_use(lab):
    annotations = lab.get("node", "linux-1")["metadata"]["annotations"]
    assert json.loads(annotations["flannel.alpha.coreos.com/backend-data"])["VNI"] == 4096


def test_mixed_installation_holds_the_workers_packages(lab):
    assert lab.exec("linux-1", "apt-mark", "showhold").split() == ["kubeadm", "kubectl", "kubelet"]
    assert lab.exec("cp-1", "which", "kubelet") == "/usr/local/bin/kubelet\n"


def test_pods_outlive_a_restart_of_containerd(lab):
    def static_pod_tasks():
        listing = ("ctr", "--namespace=k8s.io", "containers", "list", "--quiet", "labels.tier==control-plane")
        running = lab.exec("cp-1", "ctr", "--namespace=k8s.io", "tasks", "list", "--quiet").split()
        return set(lab.exec("cp-1", *listing).split()) & set(running)

    before = static_pod_tasks()
    lab.exec("cp-1", "systemctl", "restart", "containerd")
    assert len(before) == 4
    assert static_pod_tasks() == before


def test_etcd_image_has_its_tools(lab):
    for tool in ("etcdctl", "etcdutl"):
        assert "3.5" in lab.kubectl("exec", "--namespace=kube-system", "etcd-cp-1", "--", tool, "version")


def test_host_cannot_change_the_machines_kernel_settings(lab):
    mounts = lab.exec("linux-1", "findmnt", "--noheadings", "--output=VFS-OPTIONS", "--target=/proc/sys/vm/swappiness")
    assert mounts.startswith("ro")


def test_corrupt_mirror_keeps_its_checksums(lab, fault):
    published = hashlib.sha256(kubernetes_program("1.34.3", "kubectl").read_bytes()).hexdigest()
    assert download_hash(lab) == published
    fault("mirror", "corrupt")
    assert lab.exec("linux-1", "curl", "-fsS", f"{KUBECTL}.sha256") == published
    assert download_hash(lab) != published


@pytest.mark.parametrize(("name", "complaint"), [("missing", "404"), ("down", "Empty reply")])
def test_mirror_fault_hits_only_the_chosen_paths(lab, fault, name, complaint):
    fault("mirror", name, only="kubectl")
    with pytest.raises(LabError, match=complaint):
        download_hash(lab)
    assert len(lab.exec("linux-1", "curl", "-fsS", KUBECTL.replace("kubectl", "kubeadm.sha256"))) == 64


def test_unreachable_cuts_an_open_connection_and_nothing_else(lab, fault, tmp_path):
    ping = tmp_path / "ping.yml"
    ping.write_text("[{hosts: 'cp-1,linux-1', gather_facts: false, tasks: [{ping: }]}]")
    lab.playbook(ping).succeeded()
    fault("linux-1", "unreachable")
    assert lab.playbook(ping, timeout=20).failed == {"linux-1"}
    assert lab.kubectl("get", "--raw=/api/v1/nodes/linux-1/proxy/healthz") == "ok"
    lab.fault("linux-1", "clear")
    assert lab.playbook(ping).succeeded().recap["linux-1"].ok == 1


def test_bad_kubelet_spares_only_the_running_version(lab, fault):
    def switch_to(version):
        lab.exec("linux-1", "install", f"/lab/cache/k8s-{version}/bin/kubelet", "/usr/bin/kubelet")
        lab.exec("linux-1", "systemctl", "restart", "kubelet")

    fault("linux-1", "bad-kubelet")
    switch_to("1.34.3")
    assert lab.exec("linux-1", "kubelet", "--version") == "Kubernetes v1.34.3\n"
    eventually(lambda: "auto-restart" in lab.exec("linux-1", "systemctl", "show", "--property=SubState", "kubelet"), 15)
    assert "failed to run Kubelet" in lab.exec("linux-1", "journalctl", "--unit=kubelet", "--lines=6")
    switch_to("1.33.4")
    eventually(lambda: lab.kubectl("get", "--raw=/api/v1/nodes/linux-1/proxy/healthz") == "ok", 30)


def test_unknown_fault_is_refused_with_the_known_ones(lab):
    with pytest.raises(LabError, match=r"(?s)no fault 'slow'.*bad-kubelet"):
        lab.fault("win-1", "slow")


def test_added_linux_host_is_bare_and_reimaging_makes_it_so_again(lab):
    lab.add("linux-9")
    assert "linux-9" in lab.inventory.read_text()
    lab.exec("linux-9", "apt-get", "update", "--error-on=any")
    lab.exec("linux-9", "touch", "/usr/local/bin/kubelet")
    lab.reimage("linux-9")
    names = ("containerd*", "runc", "kubelet*", "kubeadm", "host-local")
    tests = [word for name in names for word in ("-o", "-name", name)][1:]
    assert lab.exec("linux-9", "find", "/usr", "/opt", "/etc", "(", *tests, ")") == ""
    assert lab.exec("linux-9", "sysctl", "--values", "net.ipv4.ip_forward") == "0\n"
