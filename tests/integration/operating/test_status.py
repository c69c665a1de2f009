"""status.yml on the lab: healthy, and with faults that it must find."""

import contextlib
import copy
import json
import shlex

import pytest
import yaml

from tests.integration.windows_hosts import state
from tests.lab.api import eventually

HOSTS = ["cp-1", "linux-1", "win-1", "win-2"]
RESTART_KEY = "registry.REBOOT_REQUIRED"
SECOND_ENDPOINT = """
first = hns.objects("networks")[-1]["ID"]
for name in ("stale", "fresh"):
    hns.create("endpoints", {"Name": name, "VirtualNetwork": first, "IPAddress": "10.244.9.9"})
"""
NO_SECOND_ENDPOINT = """
for name in ("stale", "fresh"):
    hns.delete("endpoints", hns.find("endpoints", name)["ID"])
"""


@pytest.fixture
def status(lab, tmp_path):
    def run(*arguments, on=lab):
        play = on.playbook("status.yml", "-e", f"kube_report_dir={tmp_path}", *arguments).succeeded()
        assert (play.changed, play.failed) == (set(), set())
        assert not any(noise in play.output for noise in ("UNREACHABLE", "[ERROR]", "[WARNING]"))
        report = json.loads((tmp_path / "status.json").read_text())
        # The Linux hosts have the machine's own disk, which may be nearly full.
        for finding in report["findings"]:
            if finding["kind"] == "low-disk":
                finding["nodes"] = [name for name in finding["nodes"] if name.startswith("win")]
        report["found"] = {f["kind"]: f for f in report["findings"] if f["nodes"] or f["kind"] != "low-disk"}
        report["by_name"] = {node["name"]: node for node in report["nodes"]}
        return report

    return run


@pytest.fixture
def undo():
    with contextlib.ExitStack() as stack:
        yield stack.callback


def on_windows(lab, host, code):
    prelude = "import sys; sys.path.insert(0, '/lab/src'); from tests.lab.windows.system import firewall, hns, registry"
    lab.exec(host, "python3", "-c", f"{prelude}\n{code}")


def holdings(lab, host):
    """Less what a running node changes by itself."""
    found = state(lab, host)
    ours = {path: digest for path, digest in found["files"].items() if path.startswith((r"C:\k", r"C:\etc"))}
    return ours, *(found[part] for part in ("registry", "firewall", "features", "services"))


def affected(report):
    return {kind: finding["nodes"] for kind, finding in report["found"].items()}


def fill_the_disk(lab, undo, host):
    def is_tainted():
        return "node.kubernetes.io/disk-pressure" in json.dumps(lab.get("node", host)["spec"])

    undo(eventually, lambda: not is_tainted())
    undo(lab.fault, host, "clear")
    lab.fault(host, "low-disk")
    eventually(is_tainted)


def mount_a_secret(lab, undo, *nodes):
    lab.kubectl("create", "secret", "generic", "status-tls", "--from-literal=key=not-for-the-report")
    undo(lab.kubectl, "delete", "secret/status-tls")
    for node in nodes:
        spec = {
            "nodeName": node,
            "containers": [{"name": "web", "image": "mcr.microsoft.com/web:1"}],
            "volumes": [{"name": "tls", "secret": {"secretName": "status-tls"}}],
        }
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"status-{node}"}, "spec": spec}
        lab.kubectl("create", "--filename=-", stdin=json.dumps(pod))
        undo(lab.kubectl, "delete", f"pod/status-{node}", "--force")


def test_healthy_fleet_has_every_field_and_no_finding(lab, status, tmp_path):
    calls, before = lab.calls(), holdings(lab, "win-1")
    report = status()

    assert holdings(lab, "win-1") == before
    assert affected(report) == {}
    assert {host: count - calls[host] for host, count in lab.calls().items()} == {"win-1": 1, "win-2": 1}
    assert list(report["by_name"]) == HOSTS
    for node in report["nodes"]:
        assert (node["ready"], node["skew_margin"], node["pending_reboot"], node["drift"]) == (True, 3, [], [])
        assert node["kubelet"] == node["kube_proxy"] == report["cluster"]["version"]
        assert node["containerd"][0].isdigit()
        assert 0 < node["disk"]["free_bytes"] < node["disk"]["total_bytes"]
        assert 360 < node["certificates"][0]["days_left"] < 366
    windows, control_plane = report["by_name"]["win-1"], report["by_name"]["cp-1"]
    assert (windows["build"][:11], windows["encryption"]) == ("10.0.20348.", "BitLocker is not installed")
    assert {"apiserver.crt", "etcd/server.crt", "admin.conf"} < {c["name"] for c in control_plane["certificates"]}
    assert [wave["nodes"] for wave in report["next_upgrade"]["waves"]] == [[host] for host in HOSTS]
    assert not any("BEGIN" in file.read_text() for file in tmp_path.glob("status.*"))


def test_faults_on_hosts_and_nodes_are_found(lab, status, fault, undo):
    on_windows(lab, "win-1", f"registry.create_key({RESTART_KEY})\n{SECOND_ENDPOINT}")
    undo(on_windows, lab, "win-1", f"registry.delete_key({RESTART_KEY})\n{NO_SECOND_ENDPOINT}")
    lab.exec("cp-1", "touch", "/run/reboot-required")
    undo(lab.exec, "cp-1", "rm", "/run/reboot-required")
    lab.kubectl("cordon", "win-2")
    undo(lab.kubectl, "uncordon", "win-2")
    mount_a_secret(lab, undo, "win-1", "win-2")
    fault("win-1", "bitlocker-on")
    fill_the_disk(lab, undo, "win-2")
    fault("linux-1", "unreachable")

    report = status("-e", "kube_version=1.34.3")

    assert affected(report) == {
        "duplicate-endpoints": ["win-1"],
        "unread": ["linux-1"],
        "low-disk": ["win-2"],
        "condition": ["win-2"],
        "reboot": ["cp-1", "win-1"],
        "secrets-unencrypted": ["win-2"],
        "refused": ["win-2"],
        "upgrade-refused": [],
        "cordoned": ["win-2"],
        "upgrade-due": HOSTS,
    }
    assert report["by_name"]["win-1"]["duplicate_addresses"] == ["10.244.9.9"]
    assert report["by_name"]["win-2"]["secrets"] == ["default/status-tls"]
    assert report["by_name"]["linux-1"]["ready"] is True
    assert "has no controller" in json.dumps(report["found"]["upgrade-refused"])
    assert "not-for-the-report" not in json.dumps(report)


@pytest.mark.slow
def test_suggested_commands_end_the_drift_that_was_found(lab, status, undo):
    on_windows(lab, "win-2", "firewall.remove('mixedfleet-kubelet')")
    lab.kubectl("delete", "runtimeclass", "windows-2019")
    lab.exec("linux-1", "systemctl", "stop", "kubelet")
    undo(lab.exec, "linux-1", "systemctl", "start", "kubelet")
    eventually(lambda: "NotReady" in lab.kubectl("get", "node", "linux-1"), 90)

    report = status("--limit", "linux-1,win-2")

    assert affected(report) == {"not-ready": ["linux-1"], "drift": ["linux-1", "win-2"], "add-ons": []}
    assert [detail["text"] for detail in report["found"]["add-ons"]["details"]] == ["apply RuntimeClass windows-2019"]
    assert report["by_name"]["win-2"]["drift"] == ["open TCP 10250 in the firewall"]
    assert report["by_name"]["linux-1"]["drift"] == ["start the kubelet"]
    for command in report["found"]["drift"]["commands"]:
        lab.playbook(*shlex.split(command)[3:]).succeeded()
    assert affected(status("--limit", "linux-1,win-2")) == {}


@pytest.mark.slow
def test_hosts_are_still_read_when_the_control_plane_host_is_lost(status, fault):
    fault("cp-1", "unreachable")
    fault("win-2", "unreachable")
    fault("win-1", "bitlocker-suspended")
    report = status()
    assert affected(report) == {"cluster-unread": [], "unread": ["cp-1", "win-2"]}
    assert report["by_name"]["win-1"]["encryption"] == "BitLocker is suspended"
    assert report["by_name"]["linux-1"]["certificates"][0]["name"] == "kubelet"


@pytest.mark.slow
def test_next_control_plane_host_is_used_and_strays_are_found(lab, status, tmp_path):
    """The inventory lists a first control-plane host that is not there, and lacks win-2."""
    inventory = yaml.safe_load(lab.inventory.read_text())
    groups = inventory["all"]["children"] if "children" in inventory.get("all", {}) else inventory
    del groups["kube_windows"]["hosts"]["win-2"]
    present = groups["kube_control_plane"]["hosts"]
    groups["kube_control_plane"]["hosts"] = {
        "cp-0": {"ansible_host": lab.address("linux-1"), "ansible_port": 2}
    } | present
    view = copy.copy(lab)
    view.inventory = tmp_path / "inventory.yml"
    view.inventory.write_text(yaml.safe_dump(inventory, sort_keys=False))
    assert affected(status(on=view)) == {"unread": ["cp-0"], "not-in-cluster": ["cp-0"], "not-in-inventory": ["win-2"]}
