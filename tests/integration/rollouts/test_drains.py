"""What drains and removals spare, with a real kubelet and real controllers. The tests run in order on one lab."""

from __future__ import annotations

import json
import re

import pytest

from tests.integration.linux_hosts import sh
from tests.integration.upgrading import NEW, OLD, cordoned, lab_command, nodes, task_file, versions
from tests.manifests import pod_spec, workload

pytestmark = pytest.mark.slow
LAB = ("--version", "1.34.3", "--worker-version", "1.33.4", "--linux", "1", "--windows", "1")
WORKER, FOLDER = "linux-1", "/var/tmp/drains"
HOSTNAME = "kubernetes.io/hostname"
CONFIRMED = ("-e", "skip_confirmation=yes")


def on_the_worker(script, *volumes, **fields):
    container = {"command": ["sh", "-c", script], "volumeMounts": [{"name": "host", "mountPath": "/host"}]}
    host = {"name": "host", "hostPath": {"path": FOLDER, "type": "DirectoryOrCreate"}}
    return pod_spec("busybox", container, nodeSelector={HOSTNAME: WORKER}, volumes=[host, *volumes], **fields)


@pytest.fixture(scope="module", autouse=True)
def workloads(lab):
    lab.playbook("join-windows.yml", "-e", f"kube_version={OLD}").succeeded()
    script = "trap 'sleep 30; touch /host/stopped; exit' TERM; while :; do sleep 1; done"
    slow = on_the_worker(script, {"name": "uploads", "emptyDir": {}}, terminationGracePeriodSeconds=3600)
    job = workload(on_the_worker("until [ -e /host/finish ]; do sleep 1; done"), "Job", "render")
    job["spec"]["template"]["metadata"]["annotations"] = {"karpenter.sh/do-not-disrupt": "true"}
    job["spec"]["backoffLimit"] = 0
    term = {"matchExpressions": [{"key": HOSTNAME, "operator": "In", "values": [WORKER]}]}
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "local": {"path": FOLDER}}
    spec |= {"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}
    spec |= {"claimRef": {"namespace": "default", "name": "ledger"}}
    volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "disk"}, "spec": spec}
    items = [workload(slow, "Deployment", "shop"), job, volume]
    lab.kubectl("apply", "--filename=-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": items}))
    lab.kubectl("rollout", "status", "deployment/shop", "--timeout=2m")


def pasted(play):
    """The lines that a refusal offers for accepting a loss."""
    lines = re.findall(r"-e (kube_(?:drain_delete|abandon)\w+=[\w/,.-]+)", play.unfolded)
    return [f"--extra-vars={line}" for line in sorted(set(lines))]


def test_upgrade_asks_before_it_deletes_data_and_lets_pods_finish(lab, tmp_path):
    finish = task_file(tmp_path, lab_command(lab, "exec", WORKER, "touch", f"{FOLDER}/finish"))
    settings = ("-e", "drain_timeout=20s", "-e", "kube_probe_gate=false", "-e", f"kube_after_uncordon_tasks={finish}")
    upgrade = ("upgrade-cluster.yml", "--limit", f"{WORKER},win-1", *settings)
    refused = lab.playbook(*upgrade)
    assert (bool(refused.code), refused.changed) == (True, set())
    assert pasted(refused) == ["--extra-vars=kube_drain_delete_emptydir_data=default/shop"]

    play = lab.playbook(*upgrade, *pasted(refused)).succeeded()
    assert play.says("Wave 1 of 2 (windows): win-1")
    assert lab.get("job", "render")["status"]["succeeded"] == 1
    assert "stopped" in sh(lab, WORKER, f"ls {FOLDER}")
    assert (set(versions(lab, "").values()), cordoned(lab, "")) == ({NEW}, [])


def test_reset_of_the_whole_cluster_is_refused_for_a_local_volume(lab):
    play = lab.playbook("reset.yml", *CONFIRMED)
    assert (bool(play.code), play.changed) == (True, set())
    assert play.says("volume disk (claim default/ledger)")
    assert lab.playbook("reset.yml", "--check", *pasted(play)).succeeded().says("is abandoned with its data")


def test_notready_node_is_removed_only_once_its_losses_are_accepted(lab):
    sh(lab, WORKER, "systemctl stop kubelet")
    status = json.dumps({"status": {"conditions": [{"type": "Ready", "status": "Unknown"}]}})
    lab.kubectl("patch", "node", WORKER, "--subresource=status", "--patch", status)
    removal = ("remove-node.yml", "-e", f"node={WORKER}", *CONFIRMED)
    volume = "--extra-vars=kube_abandon_local_volumes=default/ledger"
    assert pasted(lab.playbook(*removal, "--check", "-e", "reset_nodes=false")) == [volume]
    refused = lab.playbook(*removal)
    assert (bool(refused.code), refused.changed) == (True, set())
    assert pasted(refused) == [volume, "--extra-vars=kube_drain_delete_emptydir_data=default/shop"]
    lab.playbook(*removal, *pasted(refused)).succeeded()
    assert WORKER not in nodes(lab)
