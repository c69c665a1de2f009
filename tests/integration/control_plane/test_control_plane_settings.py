"""Settings on a control plane of one host, which plain kubeadm built. The first three tests follow one another."""

from __future__ import annotations

import os
import signal

import pytest

from tests.integration.control_planes import (
    ETCD,
    MANAGER,
    PODS,
    REJECTED,
    SCHEDULER,
    SERVER,
    command,
    configuration,
    flags,
    footprint,
    pod,
    snapshots,
)
from tests.integration.linux_hosts import QUICK_UPGRADE, kubelet_process, kubelet_version, sh
from tests.lab.api import eventually

pytestmark = pytest.mark.slow
LAB = ("--windows", "0", "--linux", "0", "--version", "1.33.4")
HOST, MANIFESTS, AUDIT, NAME = "cp-1", "/etc/kubernetes/manifests", "/var/log/audit", "api.example.com"
POLICY = "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, users: [kubernetes-admin]}]"
ETCD_FLAG = {"name": "snapshot-count", "value": "5000"}
MANY = {
    "kube_kubeadm_apiserver_extra_args": {"audit-policy-file": f"{AUDIT}/policy", "audit-log-path": f"{AUDIT}/log"},
    "apiserver_extra_volumes": [{"name": "audit", "hostPath": AUDIT, "mountPath": AUDIT, "writable": True}],
    "kube_controller_feature_gates": ["ImageVolume=true"],
    "supplementary_addresses_in_ssl_keys": [NAME],
    "kube_image_repo": "quay.io/k8s",
    "kubeadm_extra_config": [{"kind": "ClusterConfiguration", "etcd": {"local": {"extraArgs": [ETCD_FLAG]}}}],
    "kubeadm_patches": [{"target": SCHEDULER, "patch": {"metadata": {"annotations": {"example.com/owner": "us"}}}}],
}


def serves(lab, name):
    asking = "kubectl --kubeconfig=/etc/kubernetes/admin.conf get --raw=/readyz"
    return sh(lab, HOST, f"{asking} --tls-server-name={name} 2>/dev/null; true") == "ok"


def dns_image(lab):
    return lab.get("deployment", "--namespace=kube-system", "coredns")["spec"]["template"]["spec"]["containers"][0][
        "image"
    ]


def manifests(lab):
    return sh(lab, HOST, f"cat {MANIFESTS}/*")


@pytest.fixture(scope="module")
def as_built(lab):
    return manifests(lab), configuration(lab), dns_image(lab)


def test_many_settings_take_effect_in_one_run_with_no_drain(lab, as_built, tmp_path):
    sh(lab, HOST, f"mkdir {AUDIT}; echo '{POLICY}' >{AUDIT}/policy")
    before, kubelet = footprint(lab), kubelet_process(lab, HOST)

    checked = lab.playbook(*command(tmp_path, "--check", "--diff", **MANY)).succeeded()

    assert checked.says("etcd: --snapshot-count 10000 -> 5000")
    assert checked.says('"example.com/owner": "us"')
    assert footprint(lab) == before

    lab.playbook(*command(tmp_path, **MANY)).succeeded()

    assert "--snapshot-count=5000" in flags(lab, ETCD)
    assert "--feature-gates=ImageVolume=true" in flags(lab, MANAGER)
    assert pod(lab, SCHEDULER)["metadata"]["annotations"]["example.com/owner"] == "us"
    assert sh(lab, HOST, f"grep -c kubernetes-admin {AUDIT}/log")
    images = [dns_image(lab), *(pod(lab, name)["spec"]["containers"][0]["image"] for name in PODS)]
    assert {image.rpartition("/")[0] for image in images} == {"quay.io/k8s"}
    assert serves(lab, NAME)
    assert configuration(lab)["apiServer"]["certSANs"] == [NAME]
    assert (kubelet_process(lab, HOST), snapshots(lab)) == (kubelet, 1)
    assert not lab.playbook(*command(tmp_path, **MANY)).succeeded().changed


def test_a_rejected_flag_leaves_all_as_it_was(lab, tmp_path):
    before = footprint(lab), configuration(lab)
    wrong = {"kube_kubeadm_apiserver_extra_args": REJECTED, "supplementary_addresses_in_ssl_keys": ["b.example.com"]}

    play = lab.playbook(*command(tmp_path, **{**MANY, **wrong}))

    assert play.failed == {HOST}
    assert play.says("unknown flag: --no-such-flag")
    assert play.says("runs with its previous manifests")
    assert (footprint(lab), configuration(lab)) == before
    assert serves(lab, NAME)


def test_what_is_dropped_is_taken_back(lab, as_built, tmp_path):
    lab.playbook(*command(tmp_path)).succeeded()

    assert (manifests(lab), configuration(lab), dns_image(lab)) == as_built
    assert (serves(lab, "kubernetes"), serves(lab, NAME)) == (True, False)
    assert not lab.playbook(*command(tmp_path)).succeeded().changed


def test_a_run_that_finds_the_api_server_down_after_a_power_cut_puts_it_back_and_goes_on(lab, tmp_path):
    before = manifests(lab)
    run = lab.start_playbook(*command(tmp_path, kube_kubeadm_apiserver_extra_args=REJECTED))
    try:
        eventually(lambda: sh(lab, HOST, f"grep no-such-flag {MANIFESTS}/{SERVER}.yaml"), 180)
        lab.stop(HOST)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        print(run.communicate()[0])
    lab.start(HOST)
    assert "no-such-flag" in manifests(lab)

    play = lab.playbook(*command(tmp_path, supplementary_addresses_in_ssl_keys=["c.example.com"]))

    print(sh(lab, HOST, "journalctl --unit=kubelet --lines=25 --output=cat") if play.code else "")
    assert (play.code, manifests(lab)) == (0, before)
    assert serves(lab, "c.example.com")


def test_an_upgrade_brings_a_gate_that_only_the_new_release_knows(lab, tmp_path):
    settings = {
        "kube_version": "1.34.3",
        "kube_apiserver_feature_gates": ["ContainerRestartRules=true"],
        "supplementary_addresses_in_ssl_keys": ["d.example.com"],
        "kubeadm_extra_config": [QUICK_UPGRADE],
    }

    lab.playbook(*command(tmp_path, **settings)).succeeded()

    assert (kubelet_version(lab, HOST), configuration(lab)["kubernetesVersion"]) == ("v1.34.3", "v1.34.3")
    assert "--feature-gates=ContainerRestartRules=true" in flags(lab, SERVER)
    assert serves(lab, "d.example.com")
    assert not lab.playbook(*command(tmp_path, **settings)).succeeded().changed
