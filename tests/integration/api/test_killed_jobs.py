"""The campaign's kills, beside a real API server, on Windows hosts that only answer."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.bench import controller
from tests.faults.kills import Killer, Stopwatch, kills_for
from tests.faults.runs import Run
from tests.integration.api import test_run_drained
from tests.lab.layout import REPOSITORY

fleet = test_run_drained.fleet

pytestmark = pytest.mark.slow
HOSTS = ("win-1", "win-2")


class Command:
    def __init__(self, fleet, *arguments):
        self.fleet, self.arguments, self.runs = fleet, arguments, 0

    def start_playbook(self, *arguments, env):
        fleet, program = self.fleet, Path(sys.executable).with_name("ansible-playbook")
        own = {
            "PATH": os.pathsep.join((str(fleet.api.kubectl_program.parent), os.environ["PATH"])),
            "ANSIBLE_CONNECTION_PLUGINS": str(Path(controller.__file__).with_name("connection_plugins")),
        }
        # These hosts do not answer the ping with which a resumed run waits for them.
        settings = f"-e kube_probe_gate=false reboot_patience=1 kube_report_dir={fleet.folder}"
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [program, "-i", fleet.inventory, settings, *arguments]
        return subprocess.Popen(command, env={**os.environ, **own, **env}, text=True, **streams)

    def run(self, listener, scratch):
        self.runs += 1
        return Run(self, "", REPOSITORY, self.arguments, scratch, scratch / f"{self.runs}.log").see_through(listener)


def get(fleet, *arguments):
    """The fleet's own connection is busy with its heartbeats."""
    return json.loads(fleet.api.kubectl("get", *arguments, "--output=json").stdout)


def cordoned(fleet):
    return {node["metadata"]["name"] for node in get(fleet, "nodes")["items"] if node["spec"].get("unschedulable")}


def is_remembered(fleet):
    return "progress" in get(fleet, "configmap", "mixedfleet-rollout", "--namespace=kube-system")["data"]["claims.json"]


def test_run_drained_is_finished_after_a_kill_inside_each_write_and_repeats_no_finished_host(fleet, tmp_path_factory):
    tasks, scratch = fleet.folder / "tasks.yml", tmp_path_factory.mktemp("run")
    tasks.write_text(json.dumps([fleet.here("sleep 1; echo {{ inventory_hostname }} >> diary", name="Work")]))
    command = Command(fleet, "run-drained.yml", f"-e kube_tasks={tasks}", f"--limit={','.join(HOSTS)}")
    command.run(stopwatch := Stopwatch(), scratch).succeeded()
    (fleet.folder / "diary").write_text("")

    due, finished = [kill for kill in kills_for(stopwatch.steps, 1) if kill.delay is not None], {}
    while (play := command.run(killer := Killer(due), scratch)).code:
        assert killer.struck, play.output
        due.remove(killer.struck)
        for host in set(fleet.diary()) - cordoned(fleet):
            finished.setdefault(host, fleet.diary().count(host))
        # The last kill can come after the last write, and the next run would then rightly start afresh.
        if not due and not is_remembered(fleet):
            break

    assert (due, cordoned(fleet), is_remembered(fleet)) == ([], set(), False)
    assert finished == {host: fleet.diary().count(host) for host in HOSTS}
