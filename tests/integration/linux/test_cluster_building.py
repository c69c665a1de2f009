"""One control-plane host and one worker, from bare hosts. The tests follow one another."""

from __future__ import annotations

import json
import os
import re
import signal
import stat

import pytest
import yaml

from tests.integration.linux_hosts import is_in_service, node, run_pod, secrets_left, sh, variables
from tests.lab.api import eventually
from tests.lab.layout import REPOSITORY

pytestmark = pytest.mark.slow
LAB = ("--bare", "--windows", "0", "--linux", "1")
VERSION = variables(kube_version="1.34.3")
SETTINGS = variables(
    flannel_backend_type="host-gw",
    kube_pods_subnet="10.200.0.0/16",
    supplementary_addresses_in_ssl_keys=["api.example.com"],
    node_labels={"node-role.kubernetes.io/edge": "", "tier": "gold"},
)


def untouched(lab):
    return not any(sh(lab, host, "ls /opt /usr/local/bin | grep -v :; true") for host in lab.hosts("cp", "linux"))


def test_check_mode_prints_the_plan_for_bare_hosts_and_changes_nothing(lab):
    play = lab.playbook("cluster.yml", VERSION, "--check", "--diff").succeeded()

    assert play.says("cp-1: create the cluster at 1.34.3")
    assert play.says("linux-1: join as the worker linux-1")
    assert play.says("write /etc/containerd/config.toml")
    assert untouched(lab)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ((), "kube_version is not set"),
        ((variables(kube_version="1.33.99"),), "The mirror has no"),
        ((VERSION, variables(kube_pods_subnet="10.96.0.0/16")), "overlaps kube_service_addresses"),
        ((VERSION, "--limit", "cp-1"), "none is created while --limit leaves out linux-1"),
    ],
)
def test_bad_input_is_refused_before_any_host_changes(lab, arguments, reason):
    play = lab.playbook("cluster.yml", *arguments)

    assert play.code != 0
    assert play.says(reason)
    assert untouched(lab)


def test_no_cluster_is_created_while_a_host_cannot_be_asked(lab, fault):
    fault("linux-1", "unreachable")

    play = lab.playbook("cluster.yml", VERSION, "--timeout=3")

    assert play.says("could not be asked or were refused above: linux-1")
    assert untouched(lab)


def test_an_init_that_was_killed_is_finished_with_the_operators_settings(lab, tmp_path):
    fetching = variables(kubeconfig_localhost=True, artifacts_dir=str(tmp_path))
    supplied = "/etc/kubernetes/manifests/.operators-own /etc/kubernetes/pki/front-proxy-notes"
    sh(lab, "cp-1", f"mkdir -p /etc/kubernetes/manifests /etc/kubernetes/pki; echo mine | tee {supplied}")
    run = lab.start_playbook("cluster.yml", VERSION, SETTINGS, fetching)
    try:
        eventually(lambda: sh(lab, "cp-1", "pgrep -x etcd"), 180)
        sh(lab, "cp-1", "kill -9 $(pgrep -x kubeadm)")
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        run.communicate()

    play = lab.playbook("cluster.yml", VERSION, SETTINGS, fetching).succeeded()

    assert play.says("cp-1: finish creating the cluster")
    assert sh(lab, "cp-1", f"cat {supplied}").split() == ["mine", "mine"]
    assert is_in_service(lab, "cp-1")
    assert run_pod(lab, "first", "linux-1")["status"]["podIP"].startswith("10.200.")
    assert node(lab, "linux-1")["metadata"]["labels"]["tier"] == "gold"
    flannel = lab.get("configmap", "kube-flannel-cfg", "--namespace=kube-flannel")["data"]["net-conf.json"]
    assert json.loads(flannel) == {"Network": "10.200.0.0/16", "Backend": {"Type": "host-gw"}}
    assert "DNS:api.example.com" in sh(lab, "cp-1", "openssl x509 -text -in /etc/kubernetes/pki/apiserver.crt")
    assert stat.S_IMODE((tmp_path / "admin.conf").stat().st_mode) == 0o600
    key = yaml.safe_load((tmp_path / "admin.conf").read_text())["users"][0]["user"]["client-key-data"]
    assert key not in play.output
    assert not secrets_left(lab)


def test_a_node_that_the_inventory_lacks_is_reported_and_kept(lab):
    stray = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "stray"}}
    lab.kubectl("create", "--filename=-", stdin=json.dumps(stray))

    play = lab.playbook("cluster.yml", SETTINGS).succeeded()

    assert not play.changed
    assert play.says("left alone: stray")
    lab.kubectl("delete", "node", "stray")


def test_a_newer_version_needs_confirmation_before_anything_changes(lab):
    play = lab.playbook(
        "cluster.yml", SETTINGS, variables(kube_version="1.34.4", kube_drain_delete_unmanaged_pods=True)
    )

    assert play.code != 0
    assert play.says("skip_confirmation")
    assert not play.changed


def test_a_reset_fleet_is_built_again(lab):
    old = node(lab, "cp-1")["metadata"]["uid"]

    lab.playbook("reset.yml", variables(reset_confirmation="yes")).succeeded()

    assert untouched(lab)
    assert not sh(lab, "cp-1", "ls /var/lib/etcd; pgrep -a 'etcd|kube'; true")

    lab.playbook("cluster.yml", variables(kube_version="1.33.4")).succeeded()

    assert node(lab, "cp-1")["metadata"]["uid"] != old
    assert run_pod(lab, "second", "linux-1")["status"]["podIP"].startswith("10.244.")


def test_a_snapshot_of_the_documented_play_is_restored(lab, tmp_path):
    page = (REPOSITORY / "docs/recovery.md").read_text()
    (tmp_path / "snapshot.yml").write_text(re.search("```yaml\n(.*?)```", page, re.DOTALL)[1])
    lab.kubectl("create", "configmap", "before")
    lab.playbook(tmp_path / "snapshot.yml", variables(etcd_backup_fetch_dir=str(tmp_path / "copies"))).succeeded()
    (copy,) = (tmp_path / "copies").iterdir()
    assert stat.S_IMODE(copy.stat().st_mode) == 0o700
    assert sorted(path.name for path in copy.iterdir()) == ["kubernetes.tar.gz", "snapshot.db"]
    lab.kubectl("delete", "configmap", "before")
    lab.kubectl("create", "configmap", "after")

    lab.playbook("restore-etcd.yml", variables(etcd_snapshot=copy.name, skip_confirmation=True)).succeeded()

    assert {"before", "after"} & {item["metadata"]["name"] for item in lab.get("configmaps")["items"]} == {"before"}
    eventually(lambda: run_pod(lab, "restored", "linux-1"))
    lab.kubectl("delete", "pod", "restored", "second")
