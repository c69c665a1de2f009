"""`make bench` gets both sides to the same end state, and counts what they cost."""

import pytest

from tests.bench.parts import Bench, Choices
from tests.bench.results import Results
from tests.bench.samples import BASELINE, JOIN, OURS, RERUN, select
from tests.bench.sides import CLUSTER_VERSION

LAB = ("--windows", "0", "--version", CLUSTER_VERSION)
pytestmark = pytest.mark.slow


def test_both_sides_join_a_host_and_change_nothing_in_a_rerun(lab, tmp_path):
    results = Results(tmp_path)
    choices = Choices(("join", "rerun"), hosts=1, many_hosts=2, delays=[0], rounds=1, baseline_rounds=1, many_rounds=1)
    Bench(lab, choices, results).run()

    assert results.failures == []
    for side in (OURS, BASELINE):
        (join,), (rerun,) = (select(results.samples, job=job, side=side) for job in (JOIN, RERUN))
        assert join.winrm_requests > join.processes > rerun.processes > 0
        assert join.api_writes > 0
        assert rerun.api_reads > 0
    assert lab.hosts("win") == []
