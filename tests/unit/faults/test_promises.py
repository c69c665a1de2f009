"""Every rule of the jobs' promises is shown to pass, and to fail."""

from __future__ import annotations

import pytest

from tests.faults import promises
from tests.faults.promises import Promise
from tests.watcher import Event

REBOOT = {"win-1": Promise({"cordon": False}, {"damage": None}, new=["boot"], kept=["version"], once="boot")}


def seen(boot, cordon=False, version="1.34", damage=None):
    return {"win-1": {"boot": boot, "cordon": cordon, "version": version, "damage": damage}}


@pytest.mark.parametrize(
    ("end", "findings"),
    [
        (seen(2), []),
        (seen(1), ["done: win-1: its boot is not new"]),
        (seen(2, cordon=True), ["done: win-1: its cordon is True, not False"]),
        (seen(2, version="1.35"), ["done: win-1: its version is '1.35', not '1.34'"]),
    ],
)
def test_work_that_was_left_undone_or_overdone_is_found(end, findings):
    assert promises.undone(REBOOT, seen(1), end) == findings


def test_what_must_hold_at_every_kill_is_judged_before_the_end_too():
    assert promises.broken(REBOOT, seen(1, cordon=True)) == []
    assert promises.broken(REBOOT, seen(1, damage="half")) == ["whole: win-1: its damage is 'half', not None"]


@pytest.mark.parametrize(
    ("later", "is_repeated"),
    [
        ([seen(1), seen(2), seen(2)], False),
        ([seen(2, cordon=True), seen(3)], False),
        ([seen(2), seen(3)], True),
        ([seen(2), seen(3, cordon=True), seen(2)], True),
    ],
)
def test_only_a_finished_host_may_not_be_worked_on_again(later, is_repeated):
    assert bool(promises.repeated(REBOOT, [seen(1), *later])) == is_repeated


@pytest.mark.parametrize(("cordons", "is_repeated"), [("01110", False), ("110", False), ("01010", True), ("101", True)])
def test_a_node_that_is_taken_out_a_second_time_is_found(cordons, is_repeated):
    events = [Event(revision, "nodes", "win-1", withdrawn=mark == "1") for revision, mark in enumerate(cordons)]
    assert bool(promises.cordoned_again(events)) == is_repeated
