"""Three control-plane hosts behind a load balancer. The tests follow one another."""

from __future__ import annotations

import os
import signal

import pytest

from tests.integration.linux_hosts import (
    QUICK_UPGRADE,
    is_in_service,
    kubelet_version,
    secrets_left,
    sh,
    variables,
)
from tests.lab.api import eventually
from tests.lab.settings import kubeadm_documents

pytestmark = pytest.mark.slow
LAB = ("--bare", "--control-planes", "3", "--linux", "0", "--windows", "0")
CONTROL_PLANE = ("cp-1", "cp-2", "cp-3")
MANIFESTS = "/etc/kubernetes/manifests"
BUILD = ("cluster.yml", variables(kube_version="1.33.4"))


def etcd_members(lab):
    pki = "/etc/kubernetes/pki/etcd"
    credentials = (f"--cacert={pki}/ca.crt", f"--cert={pki}/peer.crt", f"--key={pki}/peer.key")
    listing = lab.kubectl(
        "exec", "--namespace=kube-system", "etcd-cp-2", "--", "etcdctl", *credentials, "member", "list"
    )
    return sorted(line.split(", ")[2] for line in listing.splitlines())


def snapshots(lab, host):
    return sh(lab, host, "ls /var/backups").count("etcd-snapshot")


def test_a_build_that_is_killed_inside_a_join_is_finished_and_leaves_no_secret(lab):
    run = lab.start_playbook(*BUILD)
    try:
        eventually(lambda: sh(lab, "cp-3", "ls /etc/kubernetes/manifests/etcd.yaml"), 420)
        command_line = sh(lab, "cp-3", "pgrep -ax kubeadm; kill -9 $(pgrep -x kubeadm)")
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        print(run.communicate()[0])
    assert command_line.split()[2] == "join"
    assert [word.partition("=")[0] for word in command_line.split()[3:]] == ["--config"]

    lab.playbook(*BUILD).succeeded()

    assert all(is_in_service(lab, host) for host in CONTROL_PLANE)
    assert etcd_members(lab) == list(CONTROL_PLANE)
    assert not secrets_left(lab)
    for host in CONTROL_PLANE:
        assert not sh(
            lab, host, "grep -rIl certificateKey /etc/kubernetes /var/lib/mixedfleet /tmp /root /run/*.*; true"
        )


def test_windows_hosts_join_while_the_first_is_down(lab):
    lab.add("win-1")
    lab.stop("cp-1")
    try:
        lab.playbook("join-windows.yml", "--timeout=5").succeeded()
        assert is_in_service(lab, "win-1")

        play = lab.playbook("remove-node.yml", variables(node="cp-3", skip_confirmation=True), "--timeout=5")
        # The plan refuses once cp-1 reads NotReady. Until then, only etcd knows.
        assert play.says("etcd would lose its quorum") or play.says("etcd would be without a quorum")
        assert (play.failed, is_in_service(lab, "cp-3")) == ({"cp-3"}, True)
    finally:
        lab.start("cp-1")


def test_a_reimaged_first_host_joins_the_others_and_creates_no_second_cluster(lab):
    identity = lab.get("namespace", "kube-system")["metadata"]["uid"]
    lab.reimage("cp-1")

    lab.playbook(*BUILD).succeeded()

    assert lab.get("namespace", "kube-system")["metadata"]["uid"] == identity
    assert is_in_service(lab, "cp-1")
    assert etcd_members(lab) == list(CONTROL_PLANE)


def test_an_upgrade_killed_at_the_worst_moment_is_finished_before_a_new_host_joins(lab, tmp_path):
    lab.add("linux-2")
    patch = {"target": "kube-scheduler", "patch": {"metadata": {"annotations": {"example.com/patched": "kept"}}}}
    settings = {"kubeadm_extra_config": [*kubeadm_documents(), QUICK_UPGRADE], "kubeadm_patches": [patch]}
    (tmp_path / "quick.yml").write_text(f"kube_control_plane: {{vars: {settings}}}")
    command = ("cluster.yml", "-i", tmp_path / "quick.yml", variables(kube_version="1.34.3", skip_confirmation=True))
    earlier = snapshots(lab, "cp-1")
    run = lab.start_playbook(*command)
    try:
        eventually(lambda: sh(lab, "cp-1", f"grep v1.34.3 {MANIFESTS}/kube-apiserver.yaml"), 300)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        print(run.communicate()[0])
    # As if kubeadm had died between moving the old manifest out and the new one in.
    sh(lab, "cp-1", f"rm {MANIFESTS}/kube-apiserver.yaml; kill -9 $(pgrep -f '^/usr/bin/python3$') $(pgrep -x kubeadm)")
    eventually(lambda: sh(lab, "cp-1", f"ls {MANIFESTS}/kube-apiserver.yaml"), 10)

    lab.playbook(*command).succeeded()

    for host in lab.hosts():
        assert kubelet_version(lab, host) == "v1.34.3"
        assert is_in_service(lab, host)
    for host in CONTROL_PLANE:
        assert "kube-apiserver:v1.34.3" in sh(lab, host, f"cat {MANIFESTS}/kube-apiserver.yaml")
        assert "example.com/patched: kept" in sh(lab, host, f"cat {MANIFESTS}/kube-scheduler.yaml")
    assert [snapshots(lab, host) for host in CONTROL_PLANE] == [earlier + 1, 0, 0]
