"""A control plane that plain kubeadm built, and whose manifests were then edited. The tests follow one another."""

from __future__ import annotations

import re

import pytest
import yaml

from tests.integration.linux_hosts import is_in_service, kubelet_version, sh, variables
from tests.lab.api import eventually, is_ready

pytestmark = pytest.mark.slow
LAB = ("--windows", "0", "--linux", "0", "--version", "1.33.4")
HOST, MANIFESTS, AUDIT = "cp-1", "/etc/kubernetes/manifests", "/var/log/kubernetes-audit"
UPGRADE = ("upgrade-cluster.yml", variables(kube_version="1.34.3"))
POLICY = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, users: [kubernetes-admin]}]"
FOOTPRINT = "find /etc/kubernetes /opt /var/lib/mixedfleet -type f 2>/dev/null | sort | xargs sha256sum; ls -A /opt"


def command_of(lab, component):
    pod = lab.get("pod", "--namespace=kube-system", f"{component}-{HOST}")
    return pod["spec"]["containers"][0]["command"] if is_ready(pod) else []


def test_an_untouched_control_plane_may_be_upgraded(lab):
    lab.playbook(*UPGRADE, "--check").succeeded()


def test_edits_are_refused_and_the_printed_patches_carry_them_through_the_upgrade(lab, tmp_path):
    pod = yaml.safe_load(sh(lab, HOST, f"cat {MANIFESTS}/kube-apiserver.yaml"))
    (server,) = pod["spec"]["containers"]
    server["command"] += [f"--audit-policy-file={AUDIT}/policy.yml", f"--audit-log-path={AUDIT}/log"]
    server["volumeMounts"].append({"name": "audit", "mountPath": AUDIT})
    pod["spec"]["volumes"].append({"name": "audit", "hostPath": {"path": AUDIT}})
    sh(lab, HOST, f"mkdir {AUDIT}; echo '{POLICY}' >{AUDIT}/policy.yml")
    sh(lab, HOST, f"sed -i 's/bind-address=127.0.0.1/bind-address=0.0.0.0/' {MANIFESTS}/kube-scheduler.yaml")
    sh(lab, HOST, f"sed -i 's/snapshot-count=10000/snapshot-count=5000/' {MANIFESTS}/etcd.yaml")
    sh(lab, HOST, "echo 'maxPods: 77' >>/var/lib/kubelet/config.yaml")
    lab.exec(HOST, "sh", "-c", f"cat >{MANIFESTS}/kube-apiserver.yaml", stdin=yaml.safe_dump(pod))
    kept = {
        "kube-apiserver": f"--audit-log-path={AUDIT}/log",
        "kube-scheduler": "--bind-address=0.0.0.0",
        "etcd": "--snapshot-count=5000",
    }
    before = sh(lab, HOST, FOOTPRINT)
    eventually(lambda: all(flag in command_of(lab, name) for name, flag in kept.items()), 240)

    refused = lab.playbook(*UPGRADE)

    assert refused.failed == {HOST}
    assert all(refused.says(f"{name}.yaml has {flag}") for name, flag in kept.items())
    assert sh(lab, HOST, FOOTPRINT) == before

    printed = re.findall(r"^(( *)kubeadm_patches:\n(?:\2[- ] .*\n)+)", refused.output, re.MULTILINE)
    (tmp_path / "pasted.yml").write_text(printed[-1][0])
    lab.playbook(*UPGRADE, f"--extra-vars=@{tmp_path}/pasted.yml").succeeded()

    assert kubelet_version(lab, HOST) == "v1.34.3"
    assert is_in_service(lab, HOST)
    assert all(flag in command_of(lab, name) for name, flag in kept.items())
    assert lab.get("node", HOST)["status"]["capacity"]["pods"] == "77"
    lab.kubectl("create", "configmap", "after-the-upgrade")
    eventually(lambda: sh(lab, HOST, f"grep after-the-upgrade {AUDIT}/log"), 10)


def test_the_upgraded_control_plane_passes_again_also_without_its_record(lab):
    sh(lab, HOST, "rm /var/lib/mixedfleet/state.json")

    play = lab.playbook("upgrade-cluster.yml", variables(kube_version="1.34.4"), "--check")

    assert not play.says("would undo")
    assert play.says("The mirror has no")
