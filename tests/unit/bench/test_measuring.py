import json
import os
import subprocess
import sys

import pytest

from tests.bench import api_objects, audit, memory
from tests.bench.cordons import Cordon, Sighting, cordons, count_waves
from tests.bench.fleet import shortcomings
from tests.bench.results import Results
from tests.bench.samples import JOIN, OURS, Sample
from tests.lab.shell import LabError

HOLD_MEMORY = "import sys; held = b'x' * 2**26; print(flush=True); sys.stdin.read()"
WORKING_HNS = {"networks": [{}], "policylists": [{}]}


def test_cordon_lasts_from_its_first_sighting_to_the_uncordon():
    states = [(0, "a", False), (1, "a", True), (2, "b", True), (3, "a", True), (4, "b", False), (6, "a", False)]
    sightings = [Sighting(*state) for state in [*states, (7, "a", False), (8, "never-back", True)]]
    assert cordons(sightings) == [Cordon(1, 6, "a"), Cordon(2, 4, "b")]


def test_overlapping_cordons_are_one_wave():
    spans = [(0, 5), (6, 20), (7, 8), (9, 12), (21, 22)]
    assert count_waves(Cordon(start, end, "") for start, end in spans) == 3


def test_dry_run_is_no_write():
    requests = [("get", "/version"), ("watch", "/w"), ("create", "/pods?dryRun=All"), ("patch", "/n"), ("delete", "/s")]
    events = [{"verb": verb, "requestURI": address} for verb, address in requests]
    assert audit.reads_and_writes(events) == (3, 2)


def test_memory_of_a_grandchild_counts():
    command = ["sh", "-c", '"$@"; true', "-", sys.executable, "-c", HOLD_MEMORY]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        shell.stdout.readline()
        with memory.PeakMemory(shell.pid) as peak:
            assert os.getpid() not in memory.family(shell.pid)
    assert 64 < peak.mib < 128
    assert memory.proportional_mib(shell.pid) == 0


def test_failed_part_keeps_what_came_before_and_after(tmp_path):
    results = Results(tmp_path)
    with results.attempt("first"):
        results.add(Sample(JOIN, OURS, 10, 1))
        raise LabError("no luck")
    with results.attempt("second"):
        results.add(Sample(JOIN, OURS, 10, 2))
    assert [json.loads(line)["seconds"] for line in (tmp_path / "samples.jsonl").read_text().splitlines()] == [1, 2]
    assert "FAILED: first: no luck" in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize(
    ("version", "programs", "hns", "expected"),
    [
        ("1.34.3", ("flannel", "kube-proxy"), WORKING_HNS, []),
        ("1.33.4", ("flannel", "kube-proxy"), WORKING_HNS, ["runs the kubelet v1.34.3"]),
        ("1.34.3", ("flannel",), WORKING_HNS, ["has no ready kube-proxy pod"]),
        ("1.34.3", ("flannel", "kube-proxy"), {"networks": [{}]}, ["has no HNS load balancer"]),
    ],
)
def test_end_state_needs_the_version_both_pods_and_their_work(version, programs, hns, expected):
    node = api_objects.node("win-1", "192.0.2.1", {}, kubeletVersion="v1.34.3")
    pods = [api_objects.pod("kube-system", f"{name}-x", "win-1", "DaemonSet/d", "image:1", {}) for name in programs]
    elsewhere = api_objects.pod("kube-system", "kube-proxy-y", "win-2", "DaemonSet/d", "image:1", {})
    assert list(shortcomings("win-1", version, [node], [*pods, elsewhere], hns)) == expected
