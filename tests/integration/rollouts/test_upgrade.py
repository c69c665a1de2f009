"""Upgrades that go wrong. The control plane is new already; molecule/upgrade takes one through kubeadm."""

from __future__ import annotations

import json
import time

import pytest

from tests.integration.upgrading import (
    NEW,
    OLD,
    Background,
    claims,
    cordoned,
    lab_command,
    marked,
    run_web,
    stop_web,
    task_file,
    versions,
)
from tests.lab.api import EVERY_TASK, eventually
from tests.watcher import Watcher, taken_out, violations

LAB = ("--version", "1.34.3", "--worker-version", "1.33.4", "--linux", "1", "--windows", "3")
WINDOWS = ("win-1", "win-2", "win-3")
UPGRADE = ("upgrade-cluster.yml", "--limit", "kube_windows")

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def old_windows_nodes(lab):
    """Each test starts with every Windows node in service at the old version."""
    found = versions(lab)
    spent = [name for name in found if found[name] != OLD or name in cordoned(lab)]
    if spent:
        lab.playbook("remove-node.yml", "-e", f"node={','.join(spent)}", "-e", "skip_confirmation=yes").succeeded()
    if spent or len(found) < len(WINDOWS):
        lab.playbook("join-windows.yml", "-e", f"kube_version={OLD}").succeeded()


@pytest.fixture
def web(lab):
    run_web(lab)
    yield
    stop_web(lab)


def assert_untouched(lab):
    assert (versions(lab), cordoned(lab), claims(lab)) == (dict.fromkeys(WINDOWS, OLD), [], {})


def test_check_mode_shows_the_waves_and_what_would_block_a_drain(lab, web):
    lab.kubectl("patch", "pdb", "web", "--patch", json.dumps({"spec": {"minAvailable": 3}}))
    play = lab.playbook(*UPGRADE, "--check", "-e", "kube_max_unavailable=2")
    assert play.code
    assert not play.changed
    for text in ("Wave 1 (windows, canary)", "win-1: 1.33.4 -> 1.34.3", "default/web allows no disruption"):
        assert play.says(text)
    assert_untouched(lab)


def test_a_minor_with_no_release_to_go_by_is_refused_with_the_line_to_add(lab):
    play = lab.playbook("upgrade-cluster.yml", "-e", "kube_version=1.36.0")
    assert (bool(play.code), play.changed) == (True, set())
    assert play.says("1.34 -> 1.35 -> 1.36")
    assert play.says("kube_route_versions: [1.35.")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("-e", "kube_version=1.33.4"), "cannot be downgraded"),
        (("-e", "kube_version=1.35.0", "--limit", "win-1"), "newer than the API server"),
        (("-e", "kube_max_unavailable=0", "--limit", "win-1"), "kube_max_unavailable is '0'"),
        (("-e", "kube_canary_confirm=yes", "--limit", "win-1"), "no terminal"),
    ],
)
def test_what_cannot_work_is_refused_before_anything_changes(lab, arguments, reason):
    play = lab.playbook("upgrade-cluster.yml", *arguments)
    assert (bool(play.code), play.changed) == (True, set())
    assert play.says(reason)


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        # Every host fails, so none is left to call the roll.
        (("mirror", "missing", "1.34.3/bin/windows"), "Nothing was installed"),
        (("win-3", "unreachable"), "so no node was touched"),
    ],
)
def test_a_host_that_cannot_be_made_ready_stops_the_run_before_any_drain(lab, fault, trouble, reason):
    fault(*trouble)
    with Watcher(lab) as watcher:
        play = lab.playbook(*UPGRADE)
    assert play.code
    assert play.says(reason)
    assert taken_out(watcher.events) == []


def test_a_kubelet_that_will_not_start_is_rolled_back_and_the_run_stops(lab, fault):
    fault("win-1", "bad-kubelet")
    with Watcher(lab) as watcher:
        play = lab.playbook(*UPGRADE)
    assert play.code
    assert play.says("win-1: It was rolled back")
    assert play.says("failed to run Kubelet")
    assert set(taken_out(watcher.events)) & set(WINDOWS) == {"win-1"}
    assert_untouched(lab)


def test_a_linux_kubelet_that_will_not_start_is_rolled_back(lab, fault):
    fault("linux-1", "bad-kubelet")
    play = lab.playbook("upgrade-cluster.yml", "--limit", "linux-1")
    assert play.says("linux-1: It was rolled back")
    assert (bool(play.code), versions(lab, "linux"), cordoned(lab, "linux")) == (True, {"linux-1": OLD}, [])


def test_a_node_whose_rollback_fails_too_blocks_later_runs_until_it_passes(lab, fault):
    fault("win-1", "bad-kube-proxy")
    assert lab.playbook(*UPGRADE, "-e", "kube_gate_timeout=25").code
    assert (cordoned(lab), marked(lab)) == (["win-1"], ["win-1"])

    later = lab.playbook("upgrade-cluster.yml", "--limit", "win-2", "-e", "kube_max_unavailable=3")
    assert later.says("win-1 failed an earlier upgrade")
    assert versions(lab)["win-2"] == OLD

    fault("win-1", "clear")
    lab.playbook("upgrade-cluster.yml", "--limit", "win-1,win-2").succeeded()
    assert (versions(lab), cordoned(lab), marked(lab)) == ({"win-1": NEW, "win-2": NEW, "win-3": OLD}, [], [])


def test_a_blocked_drain_names_the_pod_and_the_budget_and_uncordons(lab, web):
    pods = lab.get("pods", "--selector", "app=web")["items"]
    unready, guarded = pods[0]["metadata"]["name"], pods[1]
    lab.kubectl("annotate", "pod", unready, "lab.test/ready=false")
    eventually(lambda: lab.get("pdb", "web")["status"]["disruptionsAllowed"] == 0)
    play = lab.playbook("upgrade-cluster.yml", "--limit", guarded["spec"]["nodeName"], "-e", "drain_timeout=5s")
    assert play.code
    assert play.says(f"default/{guarded['metadata']['name']} is still there: budget default/web")
    assert_untouched(lab)


def test_a_host_lost_in_mid_wave_stops_the_run_and_is_finished_first(lab, fault, tmp_path):
    fault("win-2", "clear")
    cut = task_file(tmp_path, lab_command(lab, "fault", "win-2", "unreachable"))
    arguments = ("upgrade-cluster.yml", "--limit", "win-2,win-3", "-e", "kube_max_unavailable=2")
    play = lab.playbook(*arguments, "-e", f"kube_before_drain_tasks={cut}")
    assert play.code
    assert play.says("win-2: it could not be reached")
    assert (versions(lab), cordoned(lab), marked(lab)) == (dict.fromkeys(WINDOWS, OLD), ["win-2"], [])

    fault("win-2", "clear")
    with Watcher(lab) as watcher:
        lab.playbook("upgrade-cluster.yml", "--limit", "win-1,win-2").succeeded()
    assert violations(watcher.events, max_unavailable=1) == []
    assert (versions(lab), cordoned(lab)) == ({"win-1": NEW, "win-2": NEW, "win-3": OLD}, [])


def test_after_kill_9_the_same_command_finishes_the_interrupted_host_first(lab, web):
    command = ("upgrade-cluster.yml", "--limit", "win-1,win-2")
    with Watcher(lab) as watcher:
        with Background(lab, *command) as killed:
            eventually(lambda: any(claim["stage"] == "acting" for claim in claims(lab).values()), 180)
            (first,) = claims(lab)
            time.sleep(3)
            killed.kill_parent()
        assert cordoned(lab) == [first]
        with Background(lab, *command) as resumed:
            eventually(lambda: f"process {resumed.process.pid} " in claims(lab)[first]["holder"], 60)
            resumed.wait().succeeded()
    assert violations(watcher.events, max_unavailable=1, min_available=2) == []
    assert (versions(lab), cordoned(lab), claims(lab)) == ({"win-1": NEW, "win-2": NEW, "win-3": OLD}, [], {})


def test_windows_nodes_are_upgraded_with_no_linux_worker_reachable(lab, fault):
    fault("linux-1", "unreachable")
    lab.playbook(*UPGRADE, "-e", "kube_max_unavailable=2").succeeded()
    assert (versions(lab), cordoned(lab)) == (dict.fromkeys(WINDOWS, NEW), [])
    assert not lab.playbook(*UPGRADE).succeeded().changed


def test_an_api_outage_during_the_switch_rolls_nothing_back(lab):
    manifest, aside = "/etc/kubernetes/manifests/kube-apiserver.yaml", "/etc/kubernetes/kube-apiserver.yaml"
    with Background(lab, "upgrade-cluster.yml", "--limit", "win-1", env=EVERY_TASK) as run:
        eventually(lambda: claims(lab).get("win-1", {}).get("stage") == "acting", 180)
        lab.exec("cp-1", "mv", manifest, aside)
        try:
            time.sleep(60)
        finally:
            lab.exec("cp-1", "mv", aside, manifest)
        play = run.wait().succeeded()
    assert "Roll the host back" not in play.output
    assert (versions(lab)["win-1"], cordoned(lab)) == (NEW, [])
