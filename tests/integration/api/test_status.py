"""status.yml against the real API server, with hosts that are down. The hosts' ports are sockets of this test's."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.bench import api_objects
from tests.lab.api import Play
from tools.environment import REPOSITORY

NODES = {"status-win": "windows", "status-linux": "linux"}


@pytest.fixture
def nodes(api):
    for number, (name, system) in enumerate(NODES.items()):
        info = {"operatingSystem": system, "kubeletVersion": "v1.31.2", "kernelVersion": "10.0.20348.2582"}
        node = api_objects.node(name, f"192.0.2.{number + 1}", {"kubernetes.io/os": system}, **info)
        node["metadata"] = {key: node["metadata"][key] for key in ("name", "labels")}
        node["status"]["conditions"][1].update(status="True", message="full {{ 6 * 7 }} \x1b[2J<b>")
        api.create("/api/v1/nodes", node)
    assert api.kubectl("cordon", "status-win").returncode == 0
    yield
    for name in NODES:
        api.delete(f"/api/v1/nodes/{name}")


@pytest.fixture
def ports():
    """One that refuses connections, and one that takes them and says nothing."""
    with contextlib.closing(socket.socket()) as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        yield closed.getsockname()[1], silent.getsockname()[1]


@pytest.fixture
def status(api, tmp_path):
    def run(inventory, *arguments):
        (tmp_path / "hosts.yml").write_text(yaml.safe_dump(inventory))
        programs = os.pathsep.join(map(str, (Path(sys.executable).parent, api.kubectl_program.parent, os.defpath)))
        folder = json.dumps({"kube_report_dir": str(tmp_path / "my reports")})
        done = subprocess.run(
            ["ansible-playbook", "-i", tmp_path / "hosts.yml", "status.yml", "-e", folder, *arguments],
            cwd=REPOSITORY,
            env={**os.environ, "PATH": programs, "ANSIBLE_NOCOLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        print(done.stdout)
        written = tmp_path / "my reports/status.json"
        return Play(done.returncode, done.stdout), json.loads(written.read_text()) if written.exists() else None

    return run


def linux(port):
    return {"ansible_host": "127.0.0.1", "ansible_port": port}


def windows(port):
    login = {"ansible_user": "admin", "ansible_password": "hunter2-secret", "ansible_winrm_transport": "ntlm"}
    return {**linux(port), "ansible_connection": "winrm", "ansible_winrm_scheme": "http", **login}


def by_name(report):
    return {node["name"]: node for node in report["nodes"]}


def test_hosts_that_are_down_are_reported_from_the_clusters_side(api, nodes, ports, status):
    closed, silent = ports
    inventory = {
        "kube_node": {"hosts": {"worker": {**linux(closed), "ip": "192.0.2.2"}}},
        "kube_windows": {"hosts": {"STATUS-WIN.corp.example": windows(silent), "new": windows(closed)}},
    }
    before = api.get("/api/v1/nodes")["items"]
    play, report = status(inventory, "-e", f"kube_kubeconfig={api.kubeconfig} kube_status_timeout=12")

    assert (play.code, play.failed, play.changed) == (0, set(), set())
    assert not any(noise in play.output for noise in ("UNREACHABLE", "[ERROR]", "[WARNING]", "\x1b", "hunter2"))
    assert r"full {{ 6 * 7 }} \x1b[2J<b>" in play.output
    found = by_name(report)
    assert [(found[name]["host"], found[name]["unread"]) for name in (*NODES, "new")] == [
        ("STATUS-WIN.corp.example", "no answer within 3 s"),
        ("worker", "connection refused"),
        ("new", "connection refused"),
    ]
    assert found["status-win"]["cordon"]["by"].startswith("kubectl")
    assert (found["status-win"]["build"], found["status-win"]["skew_margin"]) == ("10.0.20348.2582", 0)
    assert "not-in-cluster" in found["new"]["findings"]
    assert api.get("/api/v1/nodes")["items"] == before


def test_report_is_written_when_no_control_plane_host_answers(ports, status):
    inventory = {"kube_control_plane": {"hosts": {name: linux(ports[0]) for name in ("cp-1", "cp-2")}}}
    play, report = status(inventory, "-e", "kube_status_fail_on=critical")
    assert "1 critical, 1 warning, and kube_status_fail_on is critical" in play.output
    assert (play.code, report["cluster"], list(by_name(report))) == (2, None, ["cp-1", "cp-2"])
    assert [finding["kind"] for finding in report["findings"]] == ["cluster-unread", "unread"]


@pytest.mark.slow
def test_api_server_that_is_away_is_a_finding(api, ports, status, tmp_path):
    (tmp_path / "away.conf").write_text(api.kubeconfig.read_text().replace(api.url, f"https://127.0.0.1:{ports[0]}"))
    play, report = status({"all": {"vars": {"kube_kubeconfig": str(tmp_path / "away.conf")}}})
    assert (play.code, report["severity"]) == (0, "critical")
    assert "refused" in report["findings"][0]["details"][0]["text"]


@pytest.mark.slow
def test_kubeconfig_alone_gives_a_table_and_check_mode_writes_nothing(api, nodes, status):
    play, report = status({"all": {"vars": {"kube_kubeconfig": str(api.kubeconfig)}}}, "--check")
    assert (play.code, report) == (0, None)
    assert "status-win    Ready, cordoned" in play.output


@pytest.mark.slow
def test_hosts_outside_the_limit_or_with_bad_variables_still_have_their_rows(api, nodes, ports, status):
    hosts = {
        "one": {**windows(ports[0]), "kube_override_hostname": "Status-Win"},
        "two": {**windows(ports[0]), "kube_max_unavailable": "lots"},
        "three": {**windows(ports[0]), "ansible_connection": "WinRM"},
    }
    inventory = {"kube_windows": {"hosts": hosts}, "all": {"vars": {"kube_kubeconfig": str(api.kubeconfig)}}}
    found = by_name(status(inventory, "--limit", "two,three")[1])
    assert (found["status-win"]["host"], found["status-win"]["unread"]) == ("one", "--limit leaves it out")
    assert found["two"]["unread"].startswith("kube_max_unavailable is 'lots'")
    assert found["three"]["unread"].startswith("ansible_connection is 'WinRM'")
