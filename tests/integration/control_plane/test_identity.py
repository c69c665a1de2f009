"""Serving certificates and a cloud, on a real kubelet and the Windows stand-in. Keep the tests' order."""

import json
import time

import pytest

from tests.integration.linux_hosts import is_in_service, node, sh, variables
from tests.integration.upgrading import Background
from tests.lab.api import eventually
from tests.lab.shell import LabError
from tests.serving_requests import pem, request

pytestmark = pytest.mark.slow
LAB = ("--linux", "0", "--windows", "1")
CONTROL_PLANE, WINDOWS = HOSTS = ("cp-1", "win-1")
TAINT = "node.cloudprovider.kubernetes.io/uninitialized"
QUICKLY = {"skip_confirmation": True, "kube_probe_gate": False, "kube_gate_timeout": 90, "kube_join_timeout": 200}
ON = {
    "kubelet_rotate_server_certificates": True,
    "cloud_provider": "external",
    "provider_id": "lab:///{{ inventory_hostname }}",
}


def run(lab, *arguments, playbook="cluster.yml", **settings):
    play = lab.playbook(playbook, variables(**QUICKLY | settings), *arguments)
    print(play.output)
    return play


def verifies(lab):
    flag = "--kubelet-certificate-authority=/etc/kubernetes/pki/ca.crt"
    return flag in sh(lab, CONTROL_PLANE, "tr '\\0' ' ' </proc/$(pidof kube-apiserver)/cmdline")


def read_a_log(lab, host):
    pods = lab.get("pods", "--all-namespaces", f"--field-selector=spec.nodeName={host},status.phase=Running")["items"]
    pod = next(each["metadata"] for each in pods if "kube-proxy" in each["metadata"]["name"])
    return lab.kubectl("logs", f"--namespace={pod['namespace']}", pod["name"])


def is_tainted(lab, host):
    return TAINT in str(node(lab, host)["spec"].get("taints"))


def ask(lab, *names):
    sender = (f"--as=system:node:{WINDOWS}", "--as-group=system:nodes")
    body = json.dumps(request(pem(WINDOWS, *names)))
    return lab.kubectl("create", *sender, "--filename=-", "--validate=false", "--output=name", stdin=body).strip()


def test_one_run_joins_in_a_cloud_and_turns_verification_on(lab):
    with Background(lab, "cluster.yml", variables(**QUICKLY, **ON)) as running:
        eventually(lambda: running.process.poll() is not None or is_tainted(lab, WINDOWS), 400)
        assert node(lab, WINDOWS)["spec"]["providerID"] == f"lab:///{WINDOWS}"
        eventually(lambda: f"{WINDOWS}: no cloud controller has removed" in "".join(running.lines), 90)
        # What a cloud controller does.
        lab.kubectl("taint", "node", WINDOWS, f"{TAINT}-")
        play = running.wait().succeeded()

    assert verifies(lab)
    assert all(read_a_log(lab, host) and is_in_service(lab, host) for host in HOSTS)
    assert node(lab, CONTROL_PLANE)["spec"]["providerID"] == f"lab:///{CONTROL_PLANE}"
    assert play.says("1 reconfigured, 1 joined")


def test_request_with_another_hosts_address_is_not_approved_between_runs_or_by_one(lab):
    foreign, own = ask(lab, WINDOWS, lab.address(CONTROL_PLANE)), ask(lab, WINDOWS, lab.address(WINDOWS))
    eventually(lambda: lab.get(own)["status"].get("certificate"))
    # Requests are dated to the second.
    time.sleep(1)
    newest = ask(lab, lab.address(CONTROL_PLANE))

    play = run(lab, **ON).succeeded()

    assert (lab.get(foreign)["status"], lab.get(newest)["status"], play.changed) == ({}, {}, set())
    assert play.says(f"is for {lab.address(CONTROL_PLANE)}, which is not its host's")
    with pytest.raises(LabError, match="not its host's"):
        lab.kubectl("certificate", "approve", foreign.rpartition("/")[2])


def test_what_would_break_logs_or_change_a_provider_id_is_refused(lab):
    play = run(lab, "--limit", WINDOWS, cloud_provider="external", provider_id="lab:///other")

    assert play.says("kubelet_rotate_server_certificates is not set, but the API servers verify")
    assert (play.says("which can never be changed"), play.changed) == (True, set())


def test_what_is_dropped_is_taken_back(lab):
    run(lab).succeeded()

    kinds = "validatingadmissionpolicies,clusterrolebindings,daemonsets"
    assert "mixedfleet-kubelet" not in lab.kubectl("get", kinds, "--all-namespaces", "--output=name")
    assert not verifies(lab)
    assert all(read_a_log(lab, host) for host in HOSTS)
    assert "cloud-provider" not in sh(lab, CONTROL_PLANE, "cat /var/lib/kubelet/kubeadm-flags.env")
    assert not run(lab).succeeded().changed


def test_new_cluster_verifies_from_the_start_and_says_that_it_lacks_a_cloud_controller(lab):
    for host in HOSTS:
        lab.reimage(host)

    play = run(lab, **ON, kube_version="1.34.3", kube_join_timeout=45)

    assert play.says("no cloud controller has removed its taint")
    assert node(lab, CONTROL_PLANE)["spec"]["providerID"] == f"lab:///{CONTROL_PLANE}"
    assert verifies(lab)
    assert read_a_log(lab, CONTROL_PLANE)
