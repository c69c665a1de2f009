"""The campaign's kills meet each step of a real ansible-playbook, with no lab."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.faults.kills import Killer, Stopwatch, kills_for
from tests.faults.runs import Run
from tests.lab.layout import REPOSITORY

pytestmark = pytest.mark.slow


class NoLab:
    def start_playbook(self, *arguments, env):
        command = [Path(sys.executable).with_name("ansible-playbook"), "--inventory=a,b", "--connection=local"]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen([*command, *arguments], env={**os.environ, **env}, text=True, **streams)


def test_a_series_of_runs_is_killed_once_at_each_step_and_then_ends(tmp_path):
    mark = f"{tmp_path}/{{{{ inventory_hostname }}}}.done"
    turn = [
        {"name": "Work", "raw": f"sleep 1; touch {mark}"},
        {"name": "Never", "raw": "false", "when": False},
        {"name": "Judge", "raw": "true", "run_once": True, "changed_when": False},
    ]
    plays = [
        {"hosts": "all", "gather_facts": False, "tasks": [{"name": "Look", "raw": "true", "changed_when": False}]},
        {"hosts": "all", "gather_facts": False, "serial": 1, "tasks": turn},
    ]
    (tmp_path / "job.yml").write_text(json.dumps(plays))

    def run(listener):
        command = [tmp_path / "job.yml"]
        return Run(NoLab(), "", REPOSITORY, command, tmp_path, tmp_path / "log").see_through(listener)

    stopwatch = Stopwatch()
    run(stopwatch).succeeded()
    for done in tmp_path.glob("*.done"):
        done.unlink()
    due, met = kills_for(stopwatch.steps, 1), []
    while (play := run(killer := Killer(due))).code:
        assert killer.struck, play.output
        due.remove(killer.struck)
        met.append((f"{killer.struck}", sorted(done.stem for done in tmp_path.glob("*.done"))))

    assert [kill for kill, _done in met] == [
        "before 'Look [a]'",
        "inside 'Work [a]'",
        "before 'Judge [after a]'",
        "inside 'Work [b]'",
        "before 'Judge [after b]'",
    ]
    assert [done for kill, done in met if kill.startswith("before")] == [[], ["a"], ["a", "b"]]
