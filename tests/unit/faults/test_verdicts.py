"""Every rule is shown to pass, and to fail."""

from __future__ import annotations

import base64
from dataclasses import replace

import pytest

from tests.faults import leaks, proof, results, verdicts
from tests.faults.cases import JOIN, REMOVAL, Case
from tests.faults.verdicts import Ending
from tests.watcher import Event

WORKING = Ending(has_node=True, ready=True, versions=["v1.34.3"], kubelet_runs=True, network_pods=2)
GONE = Ending(has_node=False)
SECRET = "0123456789abcdef"


def rules_broken(ending, job):
    found = [*verdicts.fleet_as_wanted(ending, job, "1.34.3"), *verdicts.nothing_left(ending)]
    return [finding.partition(":")[0] for finding in found]


@pytest.mark.parametrize(
    ("ending", "job", "rules"),
    [
        (WORKING, JOIN, []),
        (GONE, REMOVAL, []),
        (GONE, JOIN, ["fleet"]),
        (replace(WORKING, ready=False), JOIN, ["fleet"]),
        (replace(WORKING, versions=["v1.34.3", "v1.33.4"]), JOIN, ["fleet"]),
        (replace(WORKING, kubelet_runs=False), JOIN, ["fleet"]),
        (replace(WORKING, network_pods=1), JOIN, ["fleet"]),
        (replace(GONE, has_node=True), REMOVAL, ["fleet"]),
        (replace(GONE, kubelet_runs=True), REMOVAL, ["fleet"]),
        (replace(GONE, leftovers=["C:\\k"]), REMOVAL, ["fleet"]),
        (replace(WORKING, cordoned=True), JOIN, ["cordon"]),
        (replace(WORKING, annotations=["mixedfleet.kubeadm/failed"]), JOIN, ["cordon"]),
        (replace(GONE, claimed=True), REMOVAL, ["cordon"]),
        (replace(WORKING, remembered=True), JOIN, ["afresh"]),
        (replace(WORKING, tokens=["bootstrap-token-abcdef"]), JOIN, ["token"]),
    ],
)
def test_each_way_to_end_badly_is_found(ending, job, rules):
    assert rules_broken(ending, job) == rules


def node(revision, name, state="ready", pool="windows", minor=33):
    return Event(revision, "nodes", name, False, pool, minor, state == "ready", state == "cordoned")


def pod(revision, name, state="ready"):
    return Event(revision, "pods", name, False, "web", 0, state == "ready", state == "deleted", node="win-1")


@pytest.mark.parametrize(("minor", "is_broken"), [(33, False), (34, True)])
def test_a_kubelet_that_was_ever_ahead_of_the_api_server_is_found(minor, is_broken):
    server = Event(0, "pods", "kube-system/kube-apiserver-cp-1", role="kube-apiserver", minor=33)
    assert bool(verdicts.skew([server, node(1, "win-1", minor=minor), node(2, "win-1")])) == is_broken


@pytest.mark.parametrize(
    ("first", "harmed", "is_broken"),
    [
        ([node(1, "win-1", "cordoned")], [], True),
        ([node(1, "win-1", "cordoned")], ["win-1"], True),
        ([node(1, "win-1", "down")], [], True),
        ([node(1, "win-1", "down")], ["win-1"], False),
        ([node(1, "win-1", "cordoned"), node(2, "win-1")], [], False),
        ([node(1, "win-1", "cordoned"), replace(node(2, "win-1", "cordoned"), gone=True)], [], False),
        ([node(1, "linux-1", "cordoned", "linux")], [], False),
    ],
)
def test_a_node_taken_out_beyond_the_limit_is_found(first, harmed, is_broken):
    fleet = [node(0, "win-1"), node(0, "win-2"), node(0, "linux-1", pool="linux")]
    events = [*fleet, *first, node(5, "win-2", "cordoned")]
    assert bool(verdicts.max_unavailable(events, "win-2", 1, harmed)) == is_broken


@pytest.mark.parametrize(
    ("changes", "is_broken"),
    [
        ([pod(1, "a", "deleted"), pod(2, "b", "deleted"), pod(3, "c")], True),
        ([pod(1, "a", "failing"), pod(2, "b", "deleted")], True),
        ([pod(1, "a", "deleted"), pod(2, "c"), pod(3, "b", "deleted")], False),
        ([pod(1, "a", "deleted"), pod(2, "b", "failing")], False),
    ],
)
def test_a_pod_deleted_against_its_budget_is_found(changes, is_broken):
    assert bool(verdicts.budget([pod(0, "a"), pod(0, "b"), *changes], "win-1", 1)) == is_broken


@pytest.mark.parametrize(
    "content",
    [
        f"token: abcdef.{SECRET}".encode(),
        SECRET.encode("utf-16-le"),
        *(base64.b64encode(f"{'x' * offset}{SECRET}y".encode()) for offset in range(3)),
    ],
)
def test_a_secret_in_a_file_is_found_and_not_repeated(tmp_path, content):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/leak").write_bytes(content)
    (tmp_path / "innocent").write_text("token: abcdef.********")
    assert leaks.find({SECRET: "a token"}, leaks.files_below(tmp_path)) == [f"a token is in {tmp_path}/deep/leak"]


@pytest.mark.parametrize(
    ("refusal", "blockers"),
    [
        ("no slot is left beside win-2 (NotReady), win-3 (cordoned). Bring them back", ["win-2", "win-3"]),
        ("msg: 'win-2 failed an earlier upgrade and has not passed the health gate", ["win-2"]),
        ("win-1 failed an earlier upgrade and has not passed the health gate", []),
        ("win-2 (NotReady): the drain did not finish", []),
    ],
)
def test_only_a_refusal_that_names_another_lanes_node_earns_another_run(refusal, blockers):
    assert verdicts.blockers(refusal, "win-1") == blockers


def test_a_case_whose_fault_never_struck_neither_passes_nor_counts():
    case = Case(1, "win", JOIN, "step", "disk-full")
    found = [results.Result(case), results.Result(case, True), results.Result(case, True, findings=["token: left"])]
    assert [result.passed for result in found] == [False, True, False]
    assert "| disk-full | 1/2 |" in results.table(found)


def test_the_proof_can_still_cut_its_safeguards_out_of_a_copy(tmp_path):
    copy = proof.weakened_copy(tmp_path)
    assert (copy / "collections/ansible_collections/mixedfleet/kubeadm").resolve() == tmp_path
    assert [cut.file for cut in proof.CUTS if cut.text in (copy / cut.file).read_text()] == []
