"""The guard of the jobs' lab tests, with the real API server, scheduler and controllers, and no kubelet."""

from __future__ import annotations

import json
import threading

import pytest

from tests.api_server import api_server, controllers
from tests.budgets import guarded
from tests.lab.api import eventually, is_ready
from tests.lab.shell import run

pytestmark = pytest.mark.slow
READY = [{"type": "Ready", "status": "True"}]
PODS = "/api/v1/namespaces/default/pods"


class Cluster:
    """As much of a lab as the guard uses."""

    def __init__(self, api, folder):
        self.path = folder
        (folder / "kubectl").write_text(f'#!/bin/sh\nexec {" ".join(api.kubectl_command)} "$@"\n')
        (folder / "kubectl").chmod(0o755)

    def kubectl(self, *arguments, stdin=""):
        return run(self.path / "kubectl", *arguments, stdin=stdin)

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "--output=json"))


def add_node(api, name, system, is_control_plane=False):
    role = "node-role.kubernetes.io/control-plane"
    labels = {"kubernetes.io/os": system, "kubernetes.io/hostname": name, **({role: ""} if is_control_plane else {})}
    spec = {"taints": [{"key": role, "effect": "NoSchedule"}] if is_control_plane else []}
    room = {"cpu": "2", "memory": "4Gi", "pods": "50"}
    status = {"conditions": READY, "capacity": room, "nodeInfo": {"operatingSystem": system}}
    api.create("/api/v1/nodes", {"metadata": {"name": name, "labels": labels}, "spec": spec, "status": status})


def play_the_kubelets(api, ended):
    while not ended.wait(0.2):
        for pod in api.get(PODS)["items"]:
            path = f"{PODS}/{pod['metadata']['name']}"
            if "deletionTimestamp" in pod["metadata"]:
                api.request("DELETE", path, {"gracePeriodSeconds": 0})
            elif pod["spec"].get("nodeName") and not is_ready(pod):
                api.request("PATCH", f"{path}/status", {"status": {"phase": "Running", "conditions": READY}})


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with api_server() as api, controllers(api, "deployment", "replicaset", "disruption", "garbage-collector"):
        add_node(api, "cp-1", "linux", is_control_plane=True)
        add_node(api, "linux-1", "linux")
        add_node(api, "win-1", "windows")
        ended = threading.Event()
        kubelets = threading.Thread(target=play_the_kubelets, args=(api, ended))
        kubelets.start()
        yield Cluster(api, tmp_path_factory.mktemp("cluster"))
        ended.set()
        kubelets.join()


def test_drains_of_lone_workers_end_and_break_no_budget(cluster):
    with guarded(cluster) as guard:
        for node in ("linux-1", "win-1"):
            cluster.kubectl("drain", node, "--timeout=1m")
            cluster.kubectl("uncordon", node)
    assert guard.moved_from() == {"linux-1", "win-1"}
    eventually(lambda: not cluster.get("pods")["items"])


@pytest.mark.parametrize(("node", "system"), [("linux-1", "linux"), ("win-1", "windows")])
def test_a_drain_that_deletes_pods_fails_the_test(cluster, node, system):
    with pytest.raises(AssertionError, match=f"only 0 pods of guarded-{system} were ready"), guarded(cluster):
        cluster.kubectl("delete", "pods", f"--field-selector=spec.nodeName={node}")
