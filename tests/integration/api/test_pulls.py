"""Pulls ahead of a drain, against the real API server, scheduler and controllers. The tests play the kubelets."""

import json
import random
import time

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import Client
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.kubectl_proxy import KubectlProxy
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.prepull import puller
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout import pulls
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.ledger import run_token
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.plan import Host
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.session import Session
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.settings import RolloutSettings
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.state import (
    CANARIES,
    Caller,
    Rollout,
    Turn,
    Wait,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.steps import plan_rollout
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import PULL_LABEL, WAITING_TAINT
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump, load
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.stamps import created

from tests.api_server import api_server, controllers
from tests.manifests import workload
from tests.pull_fleets import CONFIG, GIB, image_of, node, pod, summary

pytestmark = pytest.mark.slow
AT_ONCE = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
RUN, PULLED = "here:1", "CreateContainerConfigError"


def eventually(read):
    deadline = time.monotonic() + 120
    while not (found := read()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return found


class Cluster(KubectlProxy):
    def __init__(self, api):
        super().__init__(api.kubectl_command)
        self.api, self.count = api, 0

    def reset(self):
        for path in ("/api/v1/nodes", *(self.path(kind) for kind in ("jobs", "pods") if self.count)):
            self.api.request("DELETE", path, AT_ONCE)
        self.count += 1
        self.namespace, self.available, self.asked, self.skew = f"shop-{self.count}", 400 * GIB, [], 0
        self.api.create("/api/v1/namespaces", {"metadata": {"name": self.namespace}})

    def path(self, kind):
        group = {"jobs": "apis/batch", "poddisruptionbudgets": "apis/policy", "replicasets": "apis/apps"}
        return f"/{group.get(kind, 'api')}/v1/namespaces/{self.namespace}/{kind}"

    def send(self, request):
        self.asked.append(f"{request.method} {request.address}")
        if "/proxy/" not in request.address:
            return super().send(request)
        page = {"kubeletconfig": CONFIG} if request.address.endswith("configz") else summary(self.available)
        return (200, json.dumps(page).encode()) if self.available else (503, b"no route to host")

    def server_time(self):
        return super().server_time() and super().server_time() + self.skew

    def add_nodes(self, *names, **fields):
        for name in names:
            self.api.create("/api/v1/nodes", node(name, **fields))

    def add_pod(self, app, home, number=0, **fields):
        raw = pod(app, home, number, self.namespace, **fields)
        owner = self.api.request("GET", f"{self.path('replicasets')}/{app}")
        template = {key: value for key, value in raw["spec"].items() if key != "nodeName"}
        made = (
            owner.body if owner.ok else self.api.create(self.path("replicasets"), workload(template, "ReplicaSet", app))
        )
        raw["metadata"]["ownerReferences"][0].update(apiVersion="apps/v1", uid=made["metadata"]["uid"])
        name = self.api.create(self.path("pods"), raw)["metadata"]["name"]
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
        self.api.patch(f"{self.path('pods')}/{name}/status", {"status": status})

    def add(self, kind, spec):
        return self.api.create(self.path(kind), {"metadata": {"name": "rule"}, "spec": spec})

    def add_quota(self, **hard):
        self.add("resourcequotas", {"hard": hard})
        eventually(
            lambda: len(self.api.get(f"{self.path('resourcequotas')}/rule")["status"].get("used", ())) == len(hard)
        )

    def ours(self, kind="pods"):
        return self.api.get(f"{self.path(kind)}?labelSelector={PULL_LABEL}")["items"]

    def answer(self, reason=PULLED, message=""):
        """As a kubelet does, once it has tried each image. Gives the nodes and images."""
        found = set()
        for raw in self.ours():
            containers = raw["spec"]["containers"]
            state = {"state": {"waiting": {"reason": reason, "message": message}}, "ready": False, "restartCount": 0}
            statuses = [{"name": c["name"], "image": c["image"], "imageID": "", **state} for c in containers]
            status = {"startTime": raw["metadata"]["creationTimestamp"], "containerStatuses": statuses}
            self.api.patch(f"{self.path('pods')}/{raw['metadata']['name']}/status", {"status": status})
            found |= {(raw["spec"]["nodeName"], container["image"]) for container in containers}
        return found

    def plan(self, *names, job="restart", **settings):
        self.session = Session(Client(self), Rollout(job), Caller(RUN))
        hosts = [Host(name, name, needs_roll=True, settings=RolloutSettings(**settings)) for name in names]
        return plan_rollout(self.session, hosts)["lines"]

    def wait(self, seconds=1):
        """One look, as from a new task."""
        session = self.session
        session.rollout = load(Rollout, json.loads(json.dumps(dump(session.rollout))))
        session.seen.forget()
        waiting = pulls.wait(session)
        session.rollout.wait.count(seconds)
        return waiting

    def warning(self):
        """The one warning with which the drain goes on, and leaves nothing behind."""
        assert (self.wait(), self.ours(), self.ours("jobs")) == (None, [], [])
        (warning,) = self.session.warnings
        return warning


@pytest.fixture(scope="module")
def running():
    with api_server() as api, controllers(api, "job", "ttl-after-finished", "garbage-collector", "resourcequota"):
        yield Cluster(api)


@pytest.fixture
def cluster(running):
    running.reset()
    return running


@pytest.fixture
def pair(cluster):
    """The drain of `old` moves one pod to `new`."""
    cluster.add_nodes("old", "new")
    cluster.add_pod("web", "old")
    cluster.plan("old")
    return cluster


@pytest.mark.parametrize("system", ["linux", "windows"])
@pytest.mark.parametrize(
    "rule", [{"default": {"cpu": "1"}}, {"min": {"cpu": "50m"}}, {"maxLimitRequestRatio": {"cpu": "2"}}]
)
def test_pull_passes_restricted_a_limit_range_and_a_quota_with_the_pods_own_credentials(cluster, system, rule):
    cluster.add_nodes("old", "new", system=system)
    access = {"imagePullSecrets": [{"name": "registry"}], "serviceAccountName": "web"}
    cluster.add_pod("web", "old", container={"resources": {"limits": {"cpu": "1", "memory": "1Gi"}}}, **access)
    labels = {"pod-security.kubernetes.io/enforce": "restricted"}
    cluster.api.patch(f"/api/v1/namespaces/{cluster.namespace}", {"metadata": {"labels": labels}})
    cluster.add("limitranges", {"limits": [{"type": "Container", **rule}]})
    cluster.add_quota(**{"pods": "2", "limits.cpu": "1100m", "requests.memory": "1Gi"})
    assert f"  to new, for the pods of old: {image_of('web')}" in cluster.plan("old")
    assert cluster.ours() == []
    assert cluster.wait() == f"images to be pulled: {image_of('web')} to new"
    (ours,) = cluster.ours()
    assert access.items() <= ours["spec"].items()
    assert cluster.wait()
    cluster.answer()
    assert (cluster.wait(), cluster.session.warnings, cluster.ours(), cluster.ours("jobs")) == (None, [], [], [])
    assert not [request for request in cluster.asked if "secrets" in request]


def test_setting_turns_it_off(pair):
    assert not [line for line in pair.plan("old", kube_prepull_workloads=False) if "Pulled" in line]
    pair.asked.clear()
    pulls.start(pair.session)
    assert (pair.wait(), pair.asked) == (None, [])


def test_failed_pull_is_tried_once_more_and_is_then_a_warning(pair):
    for dummy in range(2):
        assert pair.wait()
        pair.answer("ErrImagePull", "401 Unauthorized")
    assert pair.warning().endswith("The kubelet says: 401 Unauthorized")


def test_pull_that_takes_too_long_is_a_warning(pair):
    assert pair.wait(seconds=360)
    assert "longer than 360 s (drain_timeout)" in pair.warning()


def test_kubelet_that_never_takes_the_pod_up_is_not_waited_for(pair):
    assert pair.wait()
    pair.skew = 90
    assert "has not taken up the pod" in pair.warning()


def test_pod_whose_sandbox_keeps_failing_is_not_waited_for(pair):
    assert pair.wait()
    pair.answer("ContainerCreating")
    pair.skew = 90
    assert pair.wait()
    about = {key: pair.ours()[0]["metadata"][key] for key in ("name", "namespace", "uid")}
    event = {"involvedObject": about, "reason": "FailedCreatePodSandBox", "count": 3, "message": "no free address"}
    pair.api.create(pair.path("events"), {"metadata": {"name": "sandbox"}, **event})
    pair.skew = 180
    assert "no free address" in pair.warning()


@pytest.mark.parametrize(("available", "words"), [(101 * GIB, "The disk would come too near"), (0, "no route to host")])
def test_nothing_is_pulled_to_a_disk_that_is_nearly_full_or_unknown(pair, available, words):
    pair.available = available
    assert words in pair.warning()


@pytest.mark.parametrize("hard", [{"pods": "1"}, {"count/jobs.batch": "0"}])
def test_full_quota_is_a_warning(pair, hard):
    pair.add_quota(**hard)
    assert "exceeded quota" in pair.warning()


@pytest.mark.parametrize("selector", [{}, {"matchExpressions": [{"key": "role", "operator": "DoesNotExist"}]}])
def test_no_pod_is_made_that_a_budget_would_select(pair, selector):
    pair.add("poddisruptionbudgets", {"selector": selector, "maxUnavailable": 1})
    assert "the budget rule would select" in pair.warning()
    assert not [request for request in pair.asked if request.startswith("POST") and "dryRun" not in request]


def test_no_pod_is_made_that_a_controller_would_adopt(pair):
    greedy = workload(pod("web", "old")["spec"], "ReplicaSet", "greedy")
    greedy["spec"]["selector"] = {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["web"]}]}
    pair.api.create(pair.path("replicasets"), greedy)
    assert "the ReplicaSet greedy would select" in pair.warning()


@pytest.mark.parametrize(
    "inject",
    [
        lambda spec: spec["containers"].append({"name": "proxy", "image": "proxy"}),
        lambda spec: spec.update(initContainers=[{"name": "setup", "image": "setup"}]),
        lambda spec: spec["containers"][0].update(command=["/vault/env"]),
        lambda spec: spec["containers"][0].pop("env"),
    ],
)
def test_no_pod_is_made_into_which_a_webhook_puts_code(pair, monkeypatch, inject):
    def admitted(request, send=pair.send):
        code, body = send(request)
        if "dryRun" not in request.address:
            return code, body
        raw = json.loads(body)
        inject(raw["spec"])
        return code, json.dumps(raw).encode()

    monkeypatch.setattr(pair, "send", admitted)
    assert "code would run" in pair.warning()
    assert not [request for request in pair.asked if request.startswith("POST") and "dryRun" not in request]


def test_admission_that_takes_too_long_is_a_warning_and_no_outage(pair, monkeypatch):
    def slow(request, send=pair.send):
        return (504, b"timeout") if request.method == "POST" else send(request)

    monkeypatch.setattr(pair, "send", slow)
    pair.session.client.patience = 0
    assert "did not admit the pod in time" in pair.warning()


def test_canary_gets_no_pull_before_its_probe_has_had_the_queue(cluster):
    cluster.add_nodes("a", "b")
    cluster.add_pod("one", "a")
    cluster.add_pod("two", "b")
    cluster.plan("a", "b")
    rollout = cluster.session.rollout
    rollout.probe_scope = CANARIES
    pulls.start(cluster.session)
    assert cluster.answer() == {("b", image_of("one"))}
    rollout.turns, rollout.coming = [Turn(rollout.pending.pop(0), "")], rollout.coming[1:]
    pulls.start(cluster.session)
    assert cluster.answer() == {("a", image_of("two"))}


def test_later_drains_pull_at_once_also_to_the_node_that_goes_first(cluster):
    cluster.add_nodes("a", "b")
    cluster.add_pod("one", "a")
    cluster.add_pod("two", "b")
    cluster.add_pod("three", "b")
    cluster.plan("a", "b")
    pulls.start(cluster.session)
    assert cluster.answer() == {("b", image_of("one")), ("a", image_of("two")), ("a", image_of("three"))}
    assert (cluster.wait(), cluster.ours(), cluster.ours("jobs")) == (None, [], [])


def test_drain_waits_until_the_scheduler_can_know_of_a_large_image(cluster):
    listed = {image_of("web"): 2 * GIB}
    cluster.add_nodes("old", images=listed)
    cluster.add_nodes("a", "b")
    cluster.add_pod("web", "old")
    cluster.plan("old")
    assert cluster.wait()
    assert cluster.answer() == {("a", image_of("web"))}
    cluster.skew = 30
    assert cluster.wait() == "the scheduler to learn of the new images on a"
    cluster.api.patch("/api/v1/nodes/a/status", {"status": node("a", images=listed)["status"]})
    assert cluster.wait() is None


def test_killed_runs_pulls_go_by_themselves(pair, monkeypatch):
    monkeypatch.setattr(puller, "_TIMER_SLACK", 0)
    pair.plan("old", drain_timeout=2)
    pair.session.rollout.settings = RolloutSettings(drain_timeout=2)
    assert pair.wait()
    assert pair.ours()
    eventually(lambda: not pair.ours() + pair.ours("jobs"))
    assert len(pair.api.get(pair.path("pods"))["items"]) == 1


def test_next_run_clears_a_dead_runs_pulls_and_nothing_else(pair):
    assert pair.wait()
    stranger = pod("stranger", "new", namespace=pair.namespace, kind="")
    stranger["metadata"]["labels"][PULL_LABEL] = "x"
    pair.api.create(pair.path("pods"), stranger)
    pulls.sweep(pair.session.client, [run_token(RUN)])
    assert (len(pair.ours()), len(pair.ours("jobs"))) == (2, 1)
    pulls.sweep(pair.session.client, [])
    assert ([raw["metadata"]["name"] for raw in pair.ours()], pair.ours("jobs")) == (["stranger-0"], [])


def test_timer_is_put_forward_for_a_later_pod(pair):
    assert pair.wait()
    pair.answer("ErrImagePull")
    pair.skew = 300
    assert pair.wait()
    (timer,) = pair.ours("jobs")
    assert created(timer) + timer["spec"]["activeDeadlineSeconds"] >= pair.server_time() + 360


@pytest.mark.parametrize("seed", range(4))
def test_real_scheduler_puts_the_pods_where_their_images_were_pulled(cluster, seed):
    dice, names, api = random.Random(seed), [f"n{number}" for number in range(6)], cluster.api
    size = 2 * GIB if seed % 2 else 300 * 2**20
    held = {name: {} for name in names}
    cluster.add_nodes(*names)

    def note(name, image):
        held[name][image] = size
        api.patch(f"/api/v1/nodes/{name}/status", {"status": node(name, images=held[name])["status"]})

    for number in range(12):
        asks = {"resources": {"requests": {"cpu": f"{dice.randint(1, 3)}00m"}}} if seed > 1 else {}
        for replica, home in enumerate(dice.sample(names, number % 3 + 1)):
            cluster.add_pod(f"app{number}", home, replica, container=asks)
            note(home, image_of(f"app{number}"))
    cluster.plan(*names)
    rollout, moves, misses, count = cluster.session.rollout, 0, 0, 0
    for dummy in names:
        while cluster.wait():
            for name, image in cluster.answer():
                note(name, image)
                count += 1
        rollout = cluster.session.rollout
        (drained,) = rollout.coming.pop(0)
        rollout.pending, rollout.wait = [target for target in rollout.pending if target.node != drained], Wait()
        waiting = {target.node for target in rollout.pending}
        for name in names:
            taints = [{"key": WAITING_TAINT, "effect": "PreferNoSchedule"}] * (name in waiting)
            api.patch(f"/api/v1/nodes/{name}", {"spec": {"taints": taints, "unschedulable": name == drained}})
        time.sleep(0.3)
        for raw in api.get(f"{cluster.path('pods')}?fieldSelector=spec.nodeName={drained}&labelSelector=app")["items"]:
            path = f"{cluster.path('pods')}/{raw['metadata']['name']}"
            api.delete(path)
            kept = {key: raw["metadata"][key] for key in ("name", "labels", "ownerReferences")}
            api.create(cluster.path("pods"), {"metadata": kept, "spec": {**raw["spec"], "nodeName": ""}})
            home = eventually(lambda path=path: api.get(path)["spec"].get("nodeName"))
            api.patch(f"{path}/status", {"status": {"phase": "Running"}})
            image = raw["spec"]["containers"][0]["image"]
            moves, misses = moves + 1, misses + (image not in held[home])
            note(home, image)
        api.patch(f"/api/v1/nodes/{drained}", {"spec": {"unschedulable": False}})
    print(f"{moves} moves, {count} pulls, {misses} misses")
    assert misses <= moves / 10
    assert count <= 2 * moves
