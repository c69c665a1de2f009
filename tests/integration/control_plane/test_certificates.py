"""One control-plane host and a worker of each system. Each test leaves a cluster that works."""

import json
import time

import pytest

from tests.budgets import guarded
from tests.integration import certificates as own
from tests.integration.certificates import KUBELETS, PLAYBOOK, days_left, leaves, play
from tests.integration.control_planes import footprint, snapshots
from tests.integration.linux_hosts import is_in_service, run_pod, secrets_left, sh, variables
from tests.lab.api import eventually

pytestmark = pytest.mark.slow
LAB = ("--linux", "1", "--windows", "1")
ROOTS, WINDOWS_PEM = "/root/.kube/config", f"/c{KUBELETS}"
# It mounts the file itself, as kube-vip does.
READER = {
    "apiVersion": "v1",
    "kind": "Pod",
    "metadata": {"name": "reader", "namespace": "kube-system"},
    "spec": {
        "hostNetwork": True,
        "containers": [
            {
                "name": "main",
                "image": "busybox",
                "command": ["sleep", "3600"],
                "volumeMounts": [{"name": "admin", "mountPath": "/admin.conf"}],
            }
        ],
        "volumes": [{"name": "admin", "hostPath": {"path": "/etc/kubernetes/admin.conf"}}],
    },
}


def read_by_pod(lab):
    return lab.kubectl("exec", "--namespace=kube-system", "reader-cp-1", "--", "cat", "/admin.conf")


@pytest.fixture(scope="module")
def fleet(lab):
    lab.fault("win-1", "no-reboot-needed")
    lab.playbook("join-windows.yml").succeeded()
    return lab


def test_each_is_renewed_and_served_with_the_names_and_the_validity_of_the_cluster(fleet, tmp_path):
    fetched = tmp_path / "admin.conf"
    fetched.write_text(fleet.exec("cp-1", "cat", "/etc/kubernetes/admin.conf"))
    sh(fleet, "cp-1", f"install -D -m 600 /etc/kubernetes/admin.conf {ROOTS}")
    sh(fleet, "cp-1", f"kubectl --kubeconfig={ROOTS} config set-context --current --namespace=shop")
    kubectl = f"kubectl --kubeconfig={ROOTS} --namespace=kube-system"
    edit = "sed 's/certificateValidityPeriod: .*/certificateValidityPeriod: 480h/'"
    sh(fleet, "cp-1", f"{kubectl} get configmap kubeadm-config -o yaml | {edit} | {kubectl} replace -f -")
    fleet.exec("cp-1", "sh", "-c", "cat >/etc/kubernetes/manifests/reader.yaml", stdin=json.dumps(READER))
    eventually(lambda: read_by_pod(fleet))
    before, running = leaves(fleet, "cp-1"), own.containers(fleet, "cp-1")

    with guarded(fleet):
        done = play(
            fleet, tmp_path, PLAYBOOK, variables(artifacts_dir=str(tmp_path), preinstall_selinux_state="x")
        ).succeeded()

    after = leaves(fleet, "cp-1")
    assert (len(after), own.names(after), days_left(*after.values())) == (11, own.names(before), {20})
    assert own.served(fleet, "cp-1", 6443) == after["pki/apiserver.crt"]
    assert own.served(fleet, "cp-1", 2379) == after["pki/etcd/server.crt"]
    assert own.containers(fleet, "cp-1").isdisjoint(running)
    roots = sh(fleet, "cp-1", f"cat {ROOTS}")
    assert own.in_kubeconfig(roots) == own.in_kubeconfig(fetched.read_text()) == after["admin.conf"]
    assert "namespace: shop" in roots
    assert (snapshots(fleet), own.left_behind(fleet, "cp-1")) == (1, "")
    assert done.says("1 renewed")
    eventually(lambda: own.in_kubeconfig(read_by_pod(fleet)) == after["admin.conf"])
    # Though they all end within 30 days.
    assert not play(fleet, tmp_path, "cluster.yml", "--limit=cp-1").succeeded().changed


def test_cluster_whose_certificates_have_all_expired_is_revived_with_its_workers(fleet, tmp_path):
    container = run_pod(fleet, "survivor", "linux-1")["status"]["containerStatuses"][0]["containerID"]
    before = leaves(fleet, "cp-1")
    own.shorten(fleet, "cp-1", "3s")
    for host, path in (("cp-1", KUBELETS), ("linux-1", KUBELETS), ("win-1", WINDOWS_PEM)):
        own.shorten_kubelets(fleet, host, 3, path)
    fleet.stop("win-1")
    time.sleep(4)
    fleet.start("win-1")
    for host in ("cp-1", "linux-1"):
        sh(fleet, host, "systemctl restart kubelet")
    files = footprint(fleet)

    other = play(fleet, tmp_path, "upgrade-cluster.yml")
    foreseen = play(fleet, tmp_path, PLAYBOOK, "--check")
    untouched = footprint(fleet) == files
    # The cluster cannot be asked for its validity, and has the usual one unless an earlier test has changed it.
    year = [{"kind": "ClusterConfiguration", "certificateValidityPeriod": "8760h"}]
    done = play(fleet, tmp_path, PLAYBOOK, variables(kubeadm_extra_config=year)).succeeded()

    after = leaves(fleet, "cp-1")
    assert (own.names(after), days_left(*after.values())) == (own.names(before), {365})
    assert days_left(*(own.kubelets(fleet, host) for host in ("cp-1", "linux-1"))) == {365}
    assert days_left(own.kubelets(fleet, "win-1", WINDOWS_PEM)) == {365}
    eventually(lambda: all(is_in_service(fleet, host) for host in fleet.hosts()))
    assert fleet.get("pod", "survivor")["status"]["containerStatuses"][0]["containerID"] == container
    assert (secrets_left(fleet), own.left_behind(fleet, "cp-1")) == ([], "")
    assert done.says("3 revived")
    assert done.says("keep the new certificates that it has")
    assert other.code
    assert other.says(PLAYBOOK)
    assert foreseen.succeeded().says("cp-1: renew the expired certificates")
    assert untouched
