"""How Ansible carries the role through failures, with pretend hosts and a cluster in a file. It needs no lab."""

from __future__ import annotations

import json
import os
import pty
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests import memory_api
from tests.lab.api import eventually

HOSTS = ("win-1", "win-2", "win-3", "win-4")
REPOSITORY = Path(__file__).parents[3]
CUT_OFF = """import sys, tests.memory_api
with tests.memory_api.stored(sys.argv[1]) as api: api.faults[sys.argv[2]] = ['no-traffic']"""

pytestmark = pytest.mark.slow


class Fleet:
    def __init__(self, folder):
        self.folder = folder
        programs = {"kubectl": f'exec "{sys.executable}" -S "{memory_api.__file__}" "$@"', "no-ssh": "exit 255"}
        programs["cut-off"] = (
            f'cd "{REPOSITORY}" && exec "{sys.executable}" -c "{CUT_OFF}" "{folder}/cluster.json" "$1"'
        )
        for name, script in programs.items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)
        with self.cluster() as api:
            api.add_nodes(*HOSTS)

    def cluster(self):
        return memory_api.stored(self.folder / "cluster.json")

    def start(self, hosts=HOSTS, kube_job="upgrade", terminal=None, playbook="roll.yml", **variables):
        variables.update(folder=str(self.folder), kube_job=kube_job, ansible_python_interpreter=sys.executable)
        command = [Path(sys.executable).with_name("ansible-playbook"), f"tests/integration/files/rolling/{playbook}"]
        return subprocess.Popen(
            [
                *(["setsid", "--ctty", "--wait"] if terminal else []),
                *command,
                "-i",
                ",".join(hosts) + ",",
                "-c",
                "local",
                "-e",
                json.dumps(variables),
            ],
            cwd=REPOSITORY,
            env={**os.environ, "PATH": f"{self.folder}{os.pathsep}{os.environ['PATH']}"},
            stdin=terminal or subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            process_group=0,
        )

    def finish(self, process):
        output = process.communicate(timeout=600)[0]
        print(output)
        return process.returncode, " ".join(output.split())

    def diary(self):
        return (self.folder / "diary").read_text().splitlines()

    def expiry(self):
        with self.cluster() as api:
            return max((claim["expires"] for claim in api.claims().values()), default=0) if api.ledger else 0

    def processes(self):
        """Those of its runs: ansible-playbook, and every copy of it."""
        found = subprocess.run(["pgrep", "-f", f"ansible-playbook .*{self.folder}"], capture_output=True, check=False)
        return found.stdout.split()

    def left_over(self):
        with self.cluster() as api:
            return api.cordoned(), sorted(api.claims())


@pytest.fixture
def fleet(tmp_path):
    return Fleet(tmp_path)


def test_only_the_host_that_failed_is_rolled_back_and_no_wave_follows(fleet):
    code, output = fleet.finish(fleet.start(kube_max_unavailable=2, broken="win-3"))
    assert code
    assert "The kubelet does not start. The kubelet's log ends: unknown flag win-3: It was rolled back" in output
    assert set(fleet.diary()) == {"switch win-1", "switch win-2", "switch win-3", "roll back win-3"}
    assert fleet.left_over() == ([], [])


@pytest.mark.parametrize(("wave_size", "switched"), [(1, {"win-1"}), (2, {"win-1", "win-3"})])
def test_an_unreachable_host_stays_cordoned_and_no_wave_follows(fleet, wave_size, switched):
    code, output = fleet.finish(fleet.start(kube_max_unavailable=wave_size, unreachable="win-2"))
    assert code
    assert "win-2: it could not be reached" in output
    assert set(fleet.diary()) == {f"switch {host}" for host in switched}
    assert fleet.left_over() == (["win-2"], ["win-2"])


def test_node_that_fails_the_probe_with_no_way_back_blocks_runs_until_it_passes(fleet):
    job = {"kube_job": "patch_windows", "kube_gate_timeout": 1}
    code, output = fleet.finish(fleet.start(HOSTS[:3], cut_off="win-2", **job))
    assert code
    assert "win-2: its patching failed. It failed the probe (dns, service, to-windows, from-windows)" in output
    assert (fleet.diary(), fleet.left_over()) == (["switch win-1", "switch win-2"], (["win-2"], []))

    code, output = fleet.finish(fleet.start(["win-3"]))
    assert (bool(code), "win-2 failed an earlier patching" in output) == (True, True)

    with fleet.cluster() as api:
        api.faults.clear()
    assert fleet.finish(fleet.start(["win-2"]))[0] == 0
    assert fleet.left_over() == ([], [])
    with fleet.cluster() as api:
        assert (api.probes, api.nodes["win-2"]["metadata"]["annotations"]) == ({}, {})


def test_two_live_runs_never_exceed_the_budget_together(fleet):
    runs = [fleet.start(hosts, kube_max_unavailable=1) for hosts in (HOSTS[:2], HOSTS[2:])]
    assert [fleet.finish(run)[0] for run in runs] == [0, 0]
    assert sorted(fleet.diary()) == [f"switch {host}" for host in HOSTS]
    with fleet.cluster() as api:
        assert (api.most_cordoned, api.cordoned()) == (1, [])


def test_your_tasks_surround_each_turn_and_an_operators_cordon_goes_first_and_stays(fleet):
    with fleet.cluster() as api:
        api.nodes["win-2"]["spec"]["unschedulable"] = True
    hooks = {}
    for moment in ("before_drain", "after_uncordon"):
        task = {"ansible.builtin.shell": f"echo {moment} {{{{ inventory_hostname }}}} >> '{fleet.folder}/diary'"}
        (fleet.folder / f"{moment}.yml").write_text(json.dumps([task]))
        hooks[f"kube_{moment}_tasks"] = str(fleet.folder / f"{moment}.yml")
    code, output = fleet.finish(fleet.start(HOSTS[:2], kube_max_unavailable=2, kube_canary_pause=1, **hooks))
    assert (code, output.count("Pausing for 1 seconds")) == (0, 1)
    steps = ("before_drain", "switch", "after_uncordon")
    assert fleet.diary() == [f"{step} {host}" for host in ("win-2", "win-1") for step in steps]
    assert fleet.left_over() == (["win-2"], [])


def test_the_log_names_each_wave_and_each_node_that_is_back(fleet):
    with fleet.cluster() as api:
        api.add_pod("web-1", "win-2")
    code, output = fleet.finish(fleet.start(HOSTS[:3], kube_max_unavailable=2))
    log = (
        r"Wave 1 of 2 \(windows\): win-1.* win-1 no pods; kubelet 1.33.4; back in service after \d+ s.* "
        r"Wave 2 of 2 \(windows\): win-2, win-3.* win-2 drained 1 pod, \d+ s; kubelet 1.33.4; back in service"
    )
    assert (code, bool(re.search(log, output))) == (0, True)
    assert "Done: win-1, win-2, win-3." in output


def test_a_restart_goes_in_waves_with_no_cordon_and_is_rolled_back(fleet):
    with fleet.cluster() as api:
        api.add_pod("web-1", "win-1")
    steps = [{"summary": "a new proxy", "cost": "restart"}]
    code, output = fleet.finish(fleet.start(HOSTS[:3], steps=steps, broken="win-2"))
    assert (bool(code), "win-1 restarted with no drain" in output) == (True, True)
    assert fleet.diary() == ["switch win-1", "switch win-2", "switch win-2", "roll back win-2"]
    with fleet.cluster() as api:
        assert (api.most_cordoned, list(api.pods)) == (0, ["web-1"])


def test_one_window_spans_the_control_planes_hosts_and_the_waves(fleet):
    output = fleet.finish(fleet.start(HOSTS[:2], "upgrade", playbook="window.yml", window_ends=1))[1]
    assert "Seen: . Left: win-1, win-2, win-1, win-2." in output
    assert not (fleet.folder / "diary").exists()
    output = fleet.finish(fleet.start(HOSTS[:2], "upgrade", playbook="window.yml", window_ends=time.time() + 9999))[1]
    assert "Seen: API server; API server; windows, with no drain; windows, with no drain. Left: ." in output


def test_upgrade_node_confirm_needs_a_terminal_and_the_pause_does_not(fleet):
    code, output = fleet.finish(fleet.start(HOSTS[:2], "upgrade", upgrade_node_confirm=True, skip_confirmation=True))
    assert (bool(code), "upgrade_node_confirm is set, but there is no terminal" in output) == (True, True)
    code, output = fleet.finish(fleet.start(HOSTS[:2], "upgrade", upgrade_node_pause_seconds=1))
    assert (code, output.count("Pausing for 1 seconds"), len(fleet.diary())) == (0, 2, 2)


def test_upgrade_node_confirm_asks_before_each_cordon_and_stops_at_a_no(fleet):
    ours, theirs = pty.openpty()
    run = fleet.start(HOSTS[:2], "upgrade", theirs, upgrade_node_confirm=True, skip_confirmation=True)
    for host, answer in (("win-1", b"yes\r"), ("win-2", b"no\r")):
        assert any(f"Cordon and change {host}?" in line for line in run.stdout)
        assert fleet.left_over()[0] == []
        # Ansible throws away what was typed before it listens.
        time.sleep(2)
        os.write(ours, answer)
    code, output = fleet.finish(run)
    assert (bool(code), "The answer was not yes" in output) == (True, True)
    assert (fleet.diary(), fleet.left_over()[0]) == (["switch win-1"], [])


@pytest.mark.parametrize("job", [{}, {"holds": "lock"}, {"kube_job": "reset", "holds": "drain_all"}])
def test_claims_outlast_a_long_step_and_a_control_plane_host_but_not_a_killed_run(fleet, job):
    waits, go_on = fleet.folder / "waits", fleet.folder / "go-on"
    task = {"ansible.builtin.shell": f"touch '{waits}'; until [ -e '{go_on}' ]; do sleep 0.2; done"}
    (fleet.folder / "slow.yml").write_text(json.dumps([task]))
    first, second = (
        {"host": host, "become": False, "kubeconfig": str(fleet.folder / host)} for host in ("cp-1", "cp-2")
    )
    for way in (first, second):
        Path(way["kubeconfig"]).symlink_to(fleet.folder / "cluster.json")
    ways = {"kube_access": first, "kube_fleet": {"access": [first, second]}}
    hook = str(fleet.folder / "slow.yml")
    run = fleet.start(HOSTS[:1], kube_claim_timeout=30, kube_before_drain_tasks=hook, **job, **ways)
    try:
        eventually(waits.exists, 120)
        Path(first["kubeconfig"]).unlink()
        # A renewal through the first host may have been under way.
        for _renewal in range(2):
            before = fleet.expiry()
            eventually(lambda: fleet.expiry() > before > 0, 60)  # noqa: B023 (it is called at once)
    finally:
        run.kill()
        go_on.touch()
    fleet.finish(run)
    eventually(lambda: fleet.processes() == [], 60)


@pytest.mark.parametrize("end", ["a failure", "Ctrl-C", "a kill"])
def test_no_taint_outlasts_a_run_however_it_ends(fleet, end):
    def tainted():
        with fleet.cluster() as api:
            return api.tainted()

    waits, go_on = fleet.folder / "waits", fleet.folder / "go-on"
    task = {"ansible.builtin.shell": f"touch '{waits}'; until [ -e '{go_on}' ]; do sleep 0.2; done; false"}
    (fleet.folder / "slow.yml").write_text(json.dumps([task]))
    with fleet.cluster() as api:
        for host in HOSTS:
            api.add_pod(f"web-{host}", host)
    run = fleet.start(HOSTS[:3], kube_after_uncordon_tasks=str(fleet.folder / "slow.yml"))
    try:
        eventually(waits.exists, 240)
        assert tainted() == ["win-2", "win-3"]
        if end != "a failure":
            os.killpg(run.pid, signal.SIGINT if end == "Ctrl-C" else signal.SIGKILL)
    finally:
        go_on.touch()
    assert fleet.finish(run)[0]
    assert end != "a failure" or not tainted()
    eventually(lambda: fleet.processes() == [], 120)
    assert not tainted()
