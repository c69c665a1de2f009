"""maintenance.yml, and the playbooks that meet its nodes, against the real API server. No host answers."""

import base64
import contextlib
import json
import os
import socket
import sys
import threading
import time
from datetime import UTC, datetime

import pytest
import yaml

from tests.api_server import api_server
from tests.integration.api.test_drain import READY
from tests.integration.local_runs import run_locally
from tests.manifests import pod_spec

pytestmark = pytest.mark.slow

MARK = "mixedfleet.kubeadm/maintenance"
NODES = {"linux-1": "linux", "linux-2": "linux", "win-1": "windows"}
LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"
PODS = "/api/v1/namespaces/default/pods"
REASON = "disk #2 <b>{{ 6 * 7 }}</b>"


@pytest.fixture(scope="module")
def api():
    with api_server() as server:
        configuration = {"kind": "ClusterConfiguration", "kubernetesVersion": f"v{server.version}", "networking": {}}
        authority = base64.b64encode(server.kubeconfig.with_name("certificates").joinpath("apiserver.crt").read_bytes())
        cluster = {"clusters": [{"cluster": {"server": server.url, "certificate-authority-data": authority.decode()}}]}
        for namespace, name, key, document in (
            ("kube-system", "kubeadm-config", "ClusterConfiguration", configuration),
            ("kube-system", "kubelet-config", "kubelet", {"kind": "KubeletConfiguration"}),
            ("kube-public", "cluster-info", "kubeconfig", cluster),
        ):
            body = {"metadata": {"name": name}, "data": {key: yaml.safe_dump(document)}}
            server.create(f"/api/v1/namespaces/{namespace}/configmaps", body)
        yield server


@pytest.fixture
def run(api, tmp_path):
    for name, system in NODES.items():
        status = {"conditions": READY, "nodeInfo": {"operatingSystem": system, "kubeletVersion": f"v{api.version}"}}
        # The API server notes who wrote a field only on an object that had one from the start.
        api.create(
            "/api/v1/nodes", {"metadata": {"name": name, "labels": {"kubernetes.io/os": system}}, "status": status}
        )
        api.create(LEASES, {"metadata": {"name": name}, "spec": {}})
    with contextlib.closing(socket.socket()) as closed:
        closed.bind(("127.0.0.1", 0))
        dead = {"ansible_host": "127.0.0.1", "ansible_port": closed.getsockname()[1]}
        windows = {**dead, "ansible_connection": "winrm", "ansible_user": "admin", "ansible_password": "unused"}
        groups = {
            "kube_node": {"hosts": {"linux-1": dead, "linux-2": dead}},
            "kube_windows": {"hosts": {"win-1": windows}},
        }
        common = {"kube_kubeconfig": str(api.kubeconfig), "kube_probe_gate": False}
        (tmp_path / "hosts.yml").write_text(yaml.safe_dump({"all": {"children": groups, "vars": common}}))

        def playbook(name, *arguments, **variables):
            programs = f"{api.kubectl_program.parent}{os.pathsep}{os.environ['PATH']}"
            play = run_locally(
                "-i", tmp_path / "hosts.yml", name, *arguments, "-e", json.dumps(variables), PATH=programs
            )
            print(play.output)
            return play

        yield playbook
    for name in NODES:
        api.delete(f"/api/v1/nodes/{name}")
        api.delete(f"{LEASES}/{name}")


@contextlib.contextmanager
def heartbeats(api, node):
    def beat():
        while not stop.wait(1):
            spec = {"renewTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
            api.kubectl("patch", "lease", node, "-n", "kube-node-lease", "-p", json.dumps({"spec": spec}))

    stop, kubelet = threading.Event(), threading.Thread(target=beat)
    kubelet.start()
    try:
        yield
    finally:
        stop.set()
        kubelet.join()


def standing(api, name):
    node = api.get(f"/api/v1/nodes/{name}")
    mark = node["metadata"].get("annotations", {}).get(MARK)
    return bool(node["spec"].get("unschedulable")), mark and json.loads(mark)


def test_a_dead_host_goes_into_maintenance_and_stays_until_it_passes_the_gate(api, run, tmp_path):
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "web", "controller": True}
    api.create(
        PODS,
        {
            "metadata": {"name": "web", "ownerReferences": [owner]},
            "spec": pod_spec(nodeName="linux-2", terminationGracePeriodSeconds=0),
        },
    )
    (tmp_path / "reason.yml").write_text(f"kube_maintenance_reason: !unsafe '{REASON}'")
    (tmp_path / "hook.yml").write_text("- ansible.builtin.ping:")
    start = {"node": "linux-2", "kube_maintenance": "start", "kube_before_drain_tasks": str(tmp_path / "hook.yml")}
    assert run("maintenance.yml", "--check", **start).succeeded().changed
    assert standing(api, "linux-2") == (False, None)

    assert run("maintenance.yml", "-e", f"@{tmp_path}/reason.yml", **start).succeeded().says("1 changed")
    is_cordoned, mark = standing(api, "linux-2")
    assert (is_cordoned, mark["reason"], mark["drained"], api.get(PODS)["items"]) == (True, REASON, True, [])
    assert abs(datetime.fromisoformat(mark["since"]).timestamp() - time.time()) < 600
    assert not run("maintenance.yml", **start).succeeded().changed

    refused = run("maintenance.yml", node="linux-1", kube_maintenance="start")
    assert (bool(refused.code), refused.says("no slot is left beside linux-2 (in maintenance)")) == (True, True)

    run("status.yml", "--limit", "linux-2", kube_report_dir=str(tmp_path)).succeeded()
    report = json.loads((tmp_path / "status.json").read_text())
    (node,) = [node for node in report["nodes"] if node["name"] == "linux-2"]
    assert node["maintenance"] == {"reason": REASON, "since": mark["since"], "drained": True}
    assert node["findings"] == ["maintenance"]
    assert "disk #2 &lt;b&gt;{{ 6 * 7 }}" in (tmp_path / "status.html").read_text()

    end = {"node": "linux-2", "kube_maintenance": "end"}
    assert run("maintenance.yml", kube_gate_timeout=1, **end).says("it stays in maintenance")
    assert standing(api, "linux-2") == (True, mark)
    with heartbeats(api, "linux-2"):
        assert run("maintenance.yml", **end).succeeded().says("back in service")
    assert standing(api, "linux-2") == (False, None)
    assert not run("maintenance.yml", **end).succeeded().changed


def test_a_cordon_that_an_operator_has_put_in_place_of_ours_outlasts_the_end(api, run):
    run("maintenance.yml", node="win-1", kube_maintenance="start").succeeded()
    assert [api.kubectl(verb, "win-1").returncode for verb in ("uncordon", "cordon")] == [0, 0]
    with heartbeats(api, "win-1"):
        assert run("maintenance.yml", node="win-1", kube_maintenance="end").succeeded().says("kubectl uncordon win-1")
    assert standing(api, "win-1") == (True, None)


def test_other_playbooks_need_no_answer_from_a_host_in_maintenance(api, run):
    run("maintenance.yml", node="linux-2,win-1", kube_maintenance="start").succeeded()
    upgrade = run("upgrade-cluster.yml")
    assert (upgrade.failed, upgrade.says("In maintenance, and left alone: linux-2, win-1")) == ({"linux-1"}, True)
    assert run("join-windows.yml").says("win-1: in maintenance, and no other host is selected")
    assert run("upgrade-cluster.yml", "--limit", "linux-2").recap["linux-2"].unreachable


@pytest.mark.parametrize(
    ("given", "problem"),
    [
        ("node=win-1", "kube_maintenance is not set"),
        ("node=win-1 kube_maintenance=start kube_maintenance_reason=new disk", "since -e splits at spaces"),
    ],
)
def test_bad_input_changes_nothing(api, run, given, problem):
    refused = run("maintenance.yml", "-e", given)
    assert (bool(refused.code), refused.says(problem), standing(api, "win-1")) == (True, True, (False, None))


def test_the_cluster_is_not_reached_through_a_host_in_maintenance(api, run, tmp_path):
    run("maintenance.yml", node="linux-1", kube_maintenance="start").succeeded()
    hosts = ["linux-1", "linux-2"]
    access = [{"host": host, "become": False, "kubeconfig": str(api.kubeconfig)} for host in hosts]
    fleet = {"control_plane": hosts, "linux_workers": [], "windows": [], "selected": hosts, "access": access}
    files = ("read_cluster", "maintenance")
    tasks = [
        {"set_fact": {"kube_fleet": fleet, "kube_job": "reboot"}},
        *({"include_role": {"name": "mixedfleet.kubeadm.fleet", "tasks_from": name}} for name in files),
        {"assert": {"that": ["kube_access.host == 'linux-2'", "ansible_play_hosts == ['linux-2']"]}},
    ]
    (tmp_path / "way.yml").write_text(json.dumps([{"hosts": hosts, "gather_facts": False, "tasks": tasks}]))
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
    assert run(tmp_path / "way.yml", **local).succeeded().recap["linux-2"].ok
