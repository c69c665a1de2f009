"""verify.yml, and the probe in an upgrade's gate, with real packets between the lab's Linux and Windows pods."""

import json
import os
import re
import signal

import pytest

from tests.lab.api import eventually

TRAFFIC = {"to-linux", "from-linux", "to-windows", "from-windows"}
CHECKS = {"pod", "log", "dns", "service", *TRAFFIC}


def table(play, outcome):
    """By node, the checks with an outcome."""
    columns = re.search(r"node +system +(pod .*)", play.output)[1].split()
    rows = re.findall(r"^ *(\S+)(?: \(peer\))? +(?:linux|windows [\d.]+) +(\S.*)$", play.output, re.MULTILINE)
    found = {
        node: {column for column, seen in zip(columns, cells.split(), strict=True) if seen == outcome}
        for node, cells in rows
    }
    return {node: checks for node, checks in found.items() if checks}


def left_over(lab, kind="namespaces"):
    return lab.get(kind, "--all-namespaces", "--selector=mixedfleet.kubeadm/probe")["items"]


@pytest.fixture
def cordoned(lab):
    lab.kubectl("cordon", "win-1")
    lab.kubectl("taint", "node", "win-1", "lab.test/away=yes:NoExecute")
    yield
    lab.kubectl("taint", "node", "win-1", "lab.test/away-")
    lab.kubectl("uncordon", "win-1")


@pytest.mark.usefixtures("cordoned")
def test_healthy_fleet_passes_with_a_node_cordoned_and_a_host_out_of_reach(lab, fault):
    fault("win-2", "unreachable")
    calls = lab.calls()
    play = lab.playbook("verify.yml").succeeded()
    assert table(play, "ok") == dict.fromkeys(("cp-1", "linux-1", "win-1", "win-2"), CHECKS)
    assert (play.changed, lab.calls(), left_over(lab)) == (set(), calls, [])


@pytest.mark.slow
def test_ready_node_without_pod_traffic_is_found_and_its_peers_are_not_blamed(lab, fault):
    fault("win-1", "no-pod-traffic")
    fault("win-2", "kubelet-port-blocked")
    play = lab.playbook("verify.yml")
    assert table(play, "FAILED") == {"win-1": {"dns", "service", *TRAFFIC}, "win-2": {"log"}}
    assert play.says("win-1: it is Ready, but its pods exchange no TCP")
    assert play.says("TCP 10250 must be open")
    assert (play.failed, left_over(lab)) == ({"win-1", "win-2"}, [])


@pytest.mark.slow
def test_broken_dns_is_told_from_an_image_that_cannot_be_pulled(lab, fault):
    fault("win-1", "no-pod-dns")
    fault("win-2", "probe-pull-fails")
    play = lab.playbook("verify.yml", "--limit=kube_windows")
    assert (table(play, "FAILED"), table(play, "no-image")) == ({"win-1": {"dns"}}, {"win-2": {"pod"}})
    assert play.failed == {"win-1", "win-2"}


@pytest.mark.slow
def test_broken_linux_peer_with_a_dns_pod_is_not_held_against_the_windows_node(lab, fault):
    servers = lab.get("pods", "--namespace=kube-system", "--selector=k8s-app=kube-dns")["items"]
    peer = min(pod["spec"]["nodeName"] for pod in servers)
    fault(peer, "no-pod-traffic")
    play = lab.playbook("verify.yml", "--limit=win-1")
    assert list(table(play, "FAILED")) == [peer]
    assert table(play, "ok")["win-1"] >= TRAFFIC


@pytest.mark.slow
def test_killed_runs_pods_stay_in_check_mode_and_go_with_the_next_run(lab, fault):
    fault("win-1", "probe-pull-hangs")
    killed = lab.start_playbook("verify.yml", "--limit=win-1")
    try:
        eventually(lambda: left_over(lab, "pods"))
    finally:
        os.killpg(killed.pid, signal.SIGKILL)
        killed.communicate()
    before = [found["metadata"]["name"] for found in left_over(lab)]
    assert "agnhost:" in lab.playbook("verify.yml", "--check").succeeded().output
    assert [found["metadata"]["name"] for found in left_over(lab)] == before

    play = lab.playbook("verify.yml", "--limit=win-1", "-e", "kube_probe_pull_timeout=10")
    assert (table(play, "pulling"), table(play, "FAILED")) == ({"win-1": {"pod"}}, {})
    eventually(lambda: not left_over(lab))


@pytest.mark.slow
def test_canary_whose_new_setting_breaks_dns_is_rolled_back_and_the_next_node_is_spared(lab):
    settings = {"kubelet_config_extra_args": {"clusterDNS": ["10.96.0.99"]}, "kube_gate_timeout": 30}
    play = lab.playbook("upgrade-cluster.yml", "--limit=kube_windows", "-e", json.dumps(settings))
    assert play.code
    assert play.says("win-1: its upgrade failed. It failed the probe (dns)")
    assert play.says("win-1: It was rolled back, passed the health gate and the probe")
    assert play.says("did not touch win-2")
    assert not any(node["spec"].get("unschedulable") for node in lab.get("nodes")["items"])
    assert left_over(lab, "pods") == []
