"""windows_exporter, the firewall and the check for a wrong MTU, on one small fleet. Keep the tests' order."""

import json

import pytest

from tests.integration.operating.test_status import on_windows
from tests.integration.operating.test_verify import TRAFFIC, table
from tests.integration.windows_hosts import daemon_pods, state
from tests.lab.api import eventually
from tests.lab.shell import LabError

pytestmark = pytest.mark.slow
LAB = ("--linux", "0", "--windows", "2")
ON = ("-e", json.dumps({"kube_windows_exporter": True, "kube_windows_firewall_ports": ["8080/tcp", "5000-5010/udp"]}))
EXPORTER, RULE = "kube-windows/windows-exporter", "mixedfleet-windows-exporter"
SELECTOR = "app.kubernetes.io/name=windows-exporter,app.kubernetes.io/part-of=kube-prometheus"


def scrape(lab, host):
    return "curl", "-sSf", "--noproxy", "*", "--max-time", "5", f"http://{lab.address(host)}:9182/metrics"


def open_ports(lab, host):
    return {
        f"{port}/{rule['Protocol']}" for rule in state(lab, host)["firewall"].values() for port in rule["LocalPort"]
    }


def add_rule(lab, host, name, port, source, group=""):
    rule = {"Name": name, "DisplayName": name, "Description": "", "Group": group, "Protocol": "TCP", "Profile": "Any"}
    rule |= {"Direction": "Inbound", "Action": "Allow", "Enabled": "True"}
    on_windows(lab, host, f"firewall.add({rule | {'LocalPort': [port], 'RemoteAddress': [source]}!r})")


def test_a_join_brings_the_exporter_and_the_ports(lab):
    lab.playbook("join-windows.yml", "--limit=win-1", *ON).succeeded()
    assert {"8080/TCP", "5000-5010/UDP", "30000-32767/TCP", "30000-32767/UDP"} <= open_ports(lab, "win-1")
    eventually(lambda: EXPORTER in daemon_pods(lab, "win-1"), 20)
    lab.kubectl("wait", "pods", "--namespace=kube-windows", f"--selector={SELECTOR}", "--for=condition=Ready")
    assert 'collector="container"' in lab.exec("cp-1", *scrape(lab, "win-1"))


def test_a_machine_is_admitted_only_from_the_run_that_joins_it(lab):
    with pytest.raises(LabError, match=r"curl: \((52|56)\)"):
        lab.exec("win-2", *scrape(lab, "win-1"))
    lab.playbook("join-windows.yml", *ON).succeeded()
    assert "windows_exporter_build_info" in lab.exec("win-2", *scrape(lab, "win-1"))
    with pytest.raises(LabError, match=r"curl: \((52|56)\)"):
        lab.run(*scrape(lab, "win-1"))


def test_a_second_run_changes_nothing_and_names_a_firewall_that_is_off(lab, fault):
    fault("win-2", "firewall-off")
    play = lab.playbook("join-windows.yml", *ON).succeeded()
    assert play.changed == set()
    assert play.says("win-2: Its firewall is off")
    assert not play.says("win-1: Its firewall is off")


def test_a_wrong_mtu_is_named_on_its_node_alone(lab, fault):
    fault("win-1", "small-mtu")
    play = lab.playbook("verify.yml")
    assert table(play, "FAILED") == {"win-1": TRAFFIC}
    assert table(play, "ok")["win-2"] >= {"pod", "log", "dns", "service", "to-linux", "from-linux"}
    assert play.says("That is the sign of a wrong MTU")
    assert play.failed == {"win-1"}


def test_dropped_settings_show_as_drift(lab):
    lab.playbook("status.yml").succeeded()
    drift = {node["name"]: node["drift"] for node in json.loads((lab.reports / "status.json").read_text())["nodes"]}
    assert {f"delete the firewall rule {RULE}", "remove the label mixedfleet.kubeadm/exporter"} <= set(drift["win-1"])


def test_a_rule_that_another_exporter_left_is_refused(lab):
    add_rule(lab, "win-2", "windows-exporter", "9182", "Any")
    try:
        play = lab.playbook("join-windows.yml", "--limit=win-2", *ON)
    finally:
        on_windows(lab, "win-2", "firewall.remove('windows-exporter')")
    assert play.failed == {"win-2"}
    assert play.says("Remove-NetFirewallRule -DisplayName 'windows-exporter'")


def test_one_run_takes_them_back_and_moves_the_node_ports(lab):
    narrowed = "mixedfleet-node-ports-tcp-30000-32767"
    on_windows(lab, "win-1", f"firewall.remove({narrowed!r})")
    add_rule(lab, "win-1", narrowed, "30000-32767", "10.0.0.0/8", "mixedfleet.kubeadm")
    moved = {"kube_kubeadm_apiserver_extra_args": {"service-node-port-range": "20000-22767"}, "skip_confirmation": True}
    lab.playbook("cluster.yml", "-e", json.dumps(moved)).succeeded()
    assert open_ports(lab, "win-1") == {"10250/TCP", "10256/TCP", "4789/UDP", "20000-22767/TCP", "20000-22767/UDP"}
    successor = state(lab, "win-1")["firewall"]["mixedfleet-node-ports-tcp-20000-22767"]
    assert successor["RemoteAddress"] == ["10.0.0.0/255.0.0.0"]
    assert "windows-exporter" not in lab.kubectl("get", "daemonsets,serviceaccounts", "--namespace=kube-windows")
    eventually(lambda: EXPORTER not in daemon_pods(lab, "win-1"), 30)
    # This job reads no setting of the control plane, so it has the range from the cluster.
    assert lab.playbook("join-windows.yml").succeeded().changed == set()
