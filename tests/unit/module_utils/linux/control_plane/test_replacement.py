"""The host is a folder. Its kubelet and API server are a stand-in that is always some seconds behind the manifests."""

import hashlib
import time
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import files, kubelet, paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.control_plane import (
    containers,
    coredns,
    local_api,
    pod_logs,
    replacement,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.control_plane.manifests import manifest_path
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.state import ControlPlaneChange, State

SERVER, LAG = "kube-apiserver", 20
OLD = "image: server:v1\ncommand:\n- --advertise-address=192.0.2.1\n"
GOOD, BAD, IGNORED = (f"{OLD}- --{flag}\n" for flag in ("v=2", "no-such-flag", "not-a-pod"))


def uid(text):
    return hashlib.sha256(text.encode()).hexdigest()[:32]


class Node:
    def __init__(self):
        self.now, self.running, self.noticed, self.starts = 0, OLD, 0, 0
        # As a kubelet that has started while no API server was up.
        self.is_stuck = False

    def attempt(self, *command):
        assert (command, self.is_stuck) == (("systemctl", "restart", "kubelet"), True)
        self.is_stuck = False

    def sleep(self, seconds):
        self.now += seconds
        text = files.read(manifest_path(SERVER))
        if text in (self.running, IGNORED) or self.is_stuck:
            self.noticed = self.now
        elif self.now - self.noticed >= LAG:
            self.running = text
        if self.running == BAD and self.now % 10 == 0:
            log = paths.POD_LOGS / f"kube-system_{SERVER}-cp_{uid(BAD)}/{SERVER}/{self.starts}.log"
            files.write(log, "2020-01-01T00:00:00Z stderr F Error: unknown flag: --no-such-flag\n")
            self.starts += 1

    def text(self, path):
        if self.running == BAD:
            raise Refusal("connection refused")

    def items(self, path, **query):
        self.text(path)
        annotations = {"kubernetes.io/config.hash": uid(self.running)}
        metadata = {"name": f"{SERVER}-cp", "namespace": "kube-system", "annotations": annotations}
        status = {"conditions": [{"type": "Ready", "status": "True"}]}
        return [{"metadata": metadata, "spec": {"containers": [{"image": "server:v1"}]}, "status": status}]


@pytest.fixture
def node(tmp_path, monkeypatch):
    for name in ("MANIFESTS", "STATE_FOLDER", "STATE", "CONTROL_PLANE_CHANGE", "POD_LOGS", "KUBELET_CONFIG"):
        monkeypatch.setattr(paths, name, tmp_path / name)
    found = Node()
    monkeypatch.setattr(time, "sleep", found.sleep)
    monkeypatch.setattr(time, "monotonic", lambda: found.now)
    monkeypatch.setattr(replacement, "time", SimpleNamespace(time=time.monotonic, monotonic=time.monotonic))
    monkeypatch.setattr(local_api, "local_client", lambda *_options, **_more: found)
    monkeypatch.setattr(kubelet, "log", lambda _shell: "the kubelet's log")
    files.write(manifest_path(SERVER), OLD, 0o600)
    return found


def replace_with(text, *others):
    state = State(control_plane_change=ControlPlaneChange("cp"))
    files.write(replacement.staged(manifest_path(SERVER)), text, 0o600)
    replacement.replace_files(state, state.control_plane_change, others)
    replacement.replace_pods(None, state, state.control_plane_change, [SERVER])


def put_back(shell=None):
    """As a later run does, which knows only what was saved."""
    state = State.read()
    replacement.put_back(shell, state, state.control_plane_change)


def test_the_old_pod_is_not_taken_for_the_new_one_though_it_is_ready_on_the_same_image(node):
    replace_with(GOOD)

    assert (node.running, node.now > LAG) == (GOOD, True)


def test_a_pod_that_exits_fails_soon_with_its_own_words_and_everything_is_put_back(node, tmp_path):
    changed, added, removed = (tmp_path / name for name in ("changed", "added", "removed"))
    for path in (changed, removed):
        files.write(path, "old", 0o640)
    for path in (changed, added):
        files.write(replacement.staged(path), "new", 0o600)

    with pytest.raises(Refusal, match=r"exits with the new settings. It says:\nError: unknown flag: --no-such-flag$"):
        replace_with(BAD, changed, added, removed)
    assert (list(map(files.read, (changed, added, removed))), node.now < 60) == (["new", "new", None], True)

    put_back()

    assert (node.running, list(map(files.read, (changed, added, removed)))) == (OLD, ["old", None, "old"])
    assert (changed.stat().st_mode & 0o777, State.read().control_plane_change.files) == (0o640, [])


def test_a_pod_that_the_kubelet_never_starts_fails_with_the_kubelets_log(node):
    with pytest.raises(Refusal, match=r"has not started the new kube-apiserver .*\nthe kubelet's log"):
        replace_with(IGNORED)


def test_putting_back_waits_for_the_previous_pod_though_the_new_one_is_well(node):
    replace_with(GOOD)

    put_back()

    assert node.running == OLD


def test_a_kubelet_that_booted_with_the_failed_pod_is_restarted_to_let_go_of_it(node):
    with pytest.raises(Refusal):
        replace_with(BAD)
    node.is_stuck = True

    put_back(node)

    assert node.running == OLD


def test_a_manifest_that_somebody_has_mended_since_is_not_put_back(node):
    with pytest.raises(Refusal):
        replace_with(BAD)
    files.write(manifest_path(SERVER), GOOD)

    put_back()

    assert (node.running, files.read(manifest_path(SERVER))) == (GOOD, GOOD)


def test_etcds_complaint_is_found_above_its_usage():
    lines = ["flag provided but not defined: -x", "Usage:", *(["  --log-level error"] * 20)]

    assert pod_logs.complaint("".join(f"2020-01-01T00:00:00Z stderr F {line}\n" for line in lines)) == lines[0]


@pytest.mark.parametrize(("available", "fails"), [((2, 2), False), ((2, 1), True), ((0, 0), False)])
def test_coredns_is_waited_for_where_it_ran_before_and_can_be_put_back(node, available, fails):
    def deployment(image, generation):
        counts = {"replicas": 2, "updatedReplicas": 2, "availableReplicas": available[generation - 1]}
        status = {**counts, "observedGeneration": generation}
        return {"metadata": {"generation": generation}, "spec": {"replicas": 2, "template": image}, "status": status}

    held, state = deployment("old", 1), State(control_plane_change=ControlPlaneChange("cp"))
    node.find = node.get = lambda _path: dict(held)
    node.replace = lambda _path, body: held.update(body)

    with pytest.raises(Refusal, match="not ready") if fails else nullcontext():
        coredns.replace(state, state.control_plane_change, lambda: held.update(deployment("new", 2)))
    assert held["spec"]["template"] == "new"

    put_back()

    assert held["spec"]["template"] == "old"


@pytest.mark.parametrize(("expires", "left"), [(1000, "old"), (0, "new")])
def test_renewal_that_is_cut_short_goes_back_unless_the_old_certificates_have_expired(node, tmp_path, expires, left):
    key, certificate = tmp_path / "key", tmp_path / "certificate"
    state = State(control_plane_change=ControlPlaneChange("cp", expires=expires))
    for path in (key, certificate):
        files.write(path, "old")
        files.write(replacement.staged(path), "new")
    replacement.replace_files(state, state.control_plane_change, [key, certificate])
    files.write(certificate, "old")

    put_back()

    assert (files.read(key), files.read(certificate)) == (left, left)


def test_restarted_pod_counts_only_once_the_kubelet_reports_the_container_that_runs(node, monkeypatch):
    listed, stopped = node.items, []

    def items(path, **query):
        status = {"name": SERVER, "containerID": f"containerd://{'new' if node.now >= LAG else 'old'}"}
        return [{**pod, "status": {**pod["status"], "containerStatuses": [status]}} for pod in listed(path)]

    monkeypatch.setattr(node, "items", items)
    monkeypatch.setattr(containers, "stop", lambda components, _name: stopped.extend(components))
    monkeypatch.setattr(containers, "running", lambda *_names: {7: "new" if stopped else "old"})
    state = State(control_plane_change=ControlPlaneChange("cp"))

    replacement.restart_pods(None, state, state.control_plane_change, [SERVER])

    assert (node.now > LAG, State.read().control_plane_change.restarted) == (True, [SERVER])
