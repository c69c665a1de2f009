from __future__ import annotations

from dataclasses import replace

import pytest

from tests.faults import sweeps
from tests.faults.kills import TimedStep, kills_for
from tests.faults.sweeps import Sweep

STEPS = [
    TimedStep("Look [linux-1]"),
    TimedStep("Look [win-1]"),
    TimedStep("Download [linux-1]", True, 4),
    TimedStep("Download [win-1]", True, 4),
    TimedStep("Drain", True, 10),
    TimedStep("Ask [win-1]"),
]
KILLS = [
    "before 'Look [linux-1]'",
    "inside 'Download [linux-1]'",
    "inside 'Download [win-1]'",
    "before 'Drain'",
    "inside 'Drain'",
    "before 'Ask [win-1]'",
]
PASSED = Sweep("reboot", 1, STEPS, dict.fromkeys(KILLS, "before"), series=3, has_ended=True)


def test_each_task_gets_a_kill_and_each_write_one_inside_and_one_after_it():
    assert list(map(str, kills_for(STEPS, 1))) == KILLS


def test_the_seed_alone_decides_when_a_step_is_cut_short():
    assert kills_for(STEPS, 1) == kills_for(STEPS, 1) != kills_for(STEPS, 2)
    assert all(0 < kills_for(STEPS, seed)[4].delay < 10 for seed in range(50))


@pytest.mark.parametrize(
    ("sweep", "word"),
    [
        (PASSED, "passed"),
        (replace(PASSED, findings=["done: win-1: its boot ID is not new"]), "FAILED"),
        (replace(PASSED, struck=dict.fromkeys(KILLS[1:], "before")), "MISSED"),
        (replace(PASSED, has_ended=False), "UNFINISHED"),
        (Sweep("reboot", 1, has_ended=True), "MISSED"),
    ],
)
def test_a_job_passes_only_with_every_kill_and_a_last_run_that_started_afresh(sweep, word):
    assert (str(sweep).split()[0], sweep.passed) == (word, word == "passed")


def test_a_sweep_goes_on_with_the_kills_that_are_left(tmp_path):
    sweeps.save(replace(PASSED, struck=dict.fromkeys(KILLS[:-1], "before"), has_ended=False), tmp_path)
    assert list(map(str, sweeps.load("reboot", 1, tmp_path).due)) == KILLS[-1:]
