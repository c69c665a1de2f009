"""What applications see of a job that drains, with the real scheduler and controllers. A thread plays the kubelets."""

import copy
import json
import threading
import time

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.pods.replicas import (
    Replicas,
    read_replicas,
)

from tests.api_server import api_server, controllers
from tests.bench import controller
from tests.integration.api.clients import client_of
from tests.integration.api.test_run_drained import HOSTS, Fleet
from tests.lab.api import eventually
from tests.manifests import ON_WINDOWS, TOLERATION, collection_path, windows_spec, workload
from tests.memory_api import stamp

pytestmark = pytest.mark.slow

PODS = "/api/v1/namespaces/default/pods"
WAITING = "mixedfleet.kubeadm/waiting"
CONTROLLERS = ("deployment", "replicaset", "statefulset", "resourcequota")


class Kubelets:
    def __init__(self, api):
        self.api = copy.copy(api)
        self.api._connection = None
        # The apps whose new pods crash; and for each pod that has started, its app and its node.
        self.crashing, self.started = set(), []

    def work(self, ended):
        while not ended.wait(0.3):
            for pod in self.api.get(PODS)["items"]:
                path, app = f"{PODS}/{pod['metadata']['name']}", pod["metadata"]["labels"].get("app")
                if "deletionTimestamp" in pod["metadata"]:
                    gone = {"gracePeriodSeconds": 0, "preconditions": {"uid": pod["metadata"]["uid"]}}
                    self.api.request("DELETE", path, gone)
                elif app and "nodeName" in pod["spec"] and pod["status"]["phase"] == "Pending":
                    is_ready = app not in self.crashing
                    ready = {"type": "Ready", "status": str(is_ready), "lastTransitionTime": stamp(time.time())}
                    self.api.request("PATCH", f"{path}/status", {"status": {"phase": "Running", "conditions": [ready]}})
                    self.started.append((app, pod["spec"]["nodeName"]))


class Site(Fleet):
    def __init__(self, api, folder):
        super().__init__(api, folder)
        self.kubelets, self.admin = Kubelets(api), Kubelets(api).api
        room = {"pods": "100", "cpu": "4", "memory": "8Gi"}
        for host in HOSTS:
            api.patch(f"/api/v1/nodes/{host}/status", {"status": {"allocatable": room, "capacity": room}})
            api.patch(
                f"/api/v1/nodes/{host}", {"metadata": {"labels": {"host": host}}, "spec": {"taints": [TOLERATION]}}
            )

    def deploy(self, name, replicas, kind="Deployment", **selector):
        made = workload(windows_spec(nodeSelector=ON_WINDOWS | selector), kind, name)
        made["spec"]["replicas"], before = replicas, len(self.kubelets.started)
        self.admin.create(collection_path(kind), made)
        eventually(lambda: len(self.kubelets.started) == before + replicas, 240)

    def drain_each(self, *arguments):
        self.kubelets.started.clear()
        tasks = [self.here("echo {{ inventory_hostname }} >> diary")]
        return self.run_tasks(tasks, "-e", "kube_prepull_workloads=false", *arguments)

    def taints(self):
        return {host: self.admin.get(f"/api/v1/nodes/{host}")["spec"]["taints"] for host in HOSTS}


@pytest.fixture
def site(tmp_path):
    with api_server(controller.VERSION) as api:
        found, ended = Site(api, tmp_path), threading.Event()
        threads = [threading.Thread(target=work, args=(ended,)) for work in (found.beat, found.kubelets.work)]
        with controllers(api, *CONTROLLERS):
            for thread in threads:
                thread.start()
            yield found
            ended.set()
            for thread in threads:
                thread.join()


def test_only_the_first_waves_pods_move_twice_and_a_pod_that_needs_its_node_gets_it_back(site):
    site.deploy("web", 6)
    site.deploy("db", 1, "StatefulSet", host="win-1")
    site.deploy("till", 1, host="win-2")
    first = sum(node == "win-3" for dummy, node in site.kubelets.started)
    play = site.drain_each().succeeded()
    assert (site.diary()[0], play.says("win-1: default/db has a single replica")) == ("win-3", True)
    assert len(site.kubelets.started) == 8 + first
    assert {("db", "win-1"), ("till", "win-2")} < set(site.kubelets.started)
    assert site.taints() == {host: [TOLERATION] for host in HOSTS}


def test_workloads_that_do_not_come_back_stop_the_run_and_the_next_until_the_operator_lets_them_go(site):
    site.deploy("web", 3)
    site.kubelets.crashing.add("web")
    quota = {"metadata": {"name": "full"}, "spec": {"hard": {"count/pods": "0"}}}
    for cause in ("not ready", "exceeded quota"):
        play = site.drain_each("-e", "drain_timeout=20")
        assert (bool(play.code), play.says("default/web was moved from"), play.says(cause)) == (True, True, True)
        assert (len(site.diary()), site.taints()) == (cause == "not ready", {host: [TOLERATION] for host in HOSTS})
        site.admin.request("POST", "/api/v1/namespaces/default/resourcequotas", quota)
        eventually(lambda: site.admin.get("/api/v1/namespaces/default/resourcequotas/full")["status"].get("used"), 240)
        site.admin.delete(PODS)
    site.drain_each("-e", "kube_ignore_unready_workloads=default/web").succeeded()
    assert len(site.diary()) == 2


def test_a_job_that_drains_nothing_clears_a_dead_runs_taint_and_leaves_the_users(site):
    left = {"key": WAITING, "value": "0123456789ab", "effect": "PreferNoSchedule"}
    own = {"key": "gpu", "effect": "NoExecute", "timeAdded": "2026-01-01T00:00:00Z"}
    site.admin.patch("/api/v1/nodes/win-2", {"spec": {"taints": [TOLERATION, left, own]}})
    end = ("maintenance.yml", "-e", "node=win-1 kube_maintenance=end")
    site.run(*end, "--check").succeeded()
    assert left in site.taints()["win-2"]
    site.run(*end).succeeded()
    assert site.taints()["win-2"] == [TOLERATION, own]


def test_a_custom_controller_is_asked_through_its_scale(api):
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    scale = {"scale": {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}}
    for kind, subresources in (("Herd", scale), ("Loner", {})):
        plural, version = f"{kind.lower()}s", {"name": "v1", "served": True, "storage": True, "schema": schema}
        spec = {"group": "zoo.example", "scope": "Namespaced", "names": {"kind": kind, "plural": plural}}
        spec["versions"] = [version | {"subresources": subresources}]
        made = {"metadata": {"name": f"{plural}.zoo.example"}, "spec": spec}
        api.create("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", made)
        one = {"apiVersion": "zoo.example/v1", "kind": kind, "metadata": {"name": "a"}, "spec": {"size": 4}}
        path = f"/apis/zoo.example/v1/namespaces/default/{plural}"
        eventually(lambda: api.request("POST", path, one).ok, 60)  # noqa: B023 (it is called at once)
    eventually(lambda: "loners" in json.dumps(api.request("GET", "/apis/zoo.example/v1").body), 60)
    client = client_of(api)
    found = [read_replicas(client, f"default/{name}", "zoo.example/v1") for name in ("Herd/a", "Loner/a", "Herd/b")]
    assert found == [Replicas(4), Replicas(), Replicas(is_deleted=True)]
