"""Taking hosts out of a cluster. The tests run in order on one lab, and the last one takes the cluster down."""

from __future__ import annotations

import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest

from tests.integration.upgrading import claims, cordoned, nodes, run_web, stop_web
from tests.integration.windows_hosts import belongings, state
from tests.lab.api import eventually
from tests.lab.layout import REPOSITORY

pytestmark = pytest.mark.slow
LAB = ("--linux", "1", "--windows", "2")
CONFIRMED = ("-e", "skip_confirmation=yes")


@pytest.fixture(scope="module", autouse=True)
def before_the_join(lab):
    found = belongings(lab, "win-1")
    lab.playbook("join-windows.yml").succeeded()
    return found


def assert_all_in_service(lab):
    assert (sorted(nodes(lab)), cordoned(lab, ""), claims(lab, "")) == (sorted(lab.hosts("cp", "linux", "win")), [], {})


def test_any_answer_but_yes_on_a_terminal_stops_the_run(lab):
    ours, theirs = pty.openpty()
    playbook = Path(sys.executable).with_name("ansible-playbook")
    command = ["setsid", "--ctty", "--wait", lab.path / "run", playbook, "-i", lab.inventory, "reset.yml"]
    command += ["-e", f"kube_report_dir={lab.reports}"]
    with subprocess.Popen(command, cwd=REPOSITORY, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        screen = b""
        while b"Type yes" not in screen:
            screen += os.read(ours, 4096)
        eventually(lambda: os.write(ours, b"y\r") and process.poll() is not None)
    assert b"The answer was not yes" in os.read(ours, 65536)
    os.close(ours)
    assert_all_in_service(lab)


def test_a_blocked_drain_leaves_the_node_in_the_cluster(lab):
    run_web(lab)
    try:
        arguments = ("-e", "node=win-1,win-2", "-e", "drain_timeout=5s", *CONFIRMED)
        play = lab.playbook("remove-node.yml", *arguments)
    finally:
        stop_web(lab)
    assert play.code
    assert play.says("budget default/web")
    assert_all_in_service(lab)


def test_a_removed_windows_host_is_as_it_was_before_the_join_and_can_join_again(lab, before_the_join):
    lab.playbook("remove-node.yml", "-e", "node=win-1", *CONFIRMED).succeeded()
    assert "win-1" not in nodes(lab)
    assert belongings(lab, "win-1") == before_the_join

    lab.playbook("join-windows.yml", "--limit", "win-1").succeeded()
    assert_all_in_service(lab)


def test_a_removal_leaves_nothing_in_hns_and_a_second_one_changes_nothing(lab):
    lab.playbook("remove-node.yml", "-e", "node=win-1", *CONFIRMED).succeeded()
    assert not any(state(lab, "win-1")["hns"].values())
    assert not lab.playbook("remove-node.yml", "-e", "node=win-1", *CONFIRMED).succeeded().changed


def test_a_dead_host_is_removed_only_with_reset_nodes_false(lab):
    lab.stop("win-2")
    assert lab.playbook("remove-node.yml", "-e", "node=win-2", *CONFIRMED).says("set reset_nodes=false")
    assert "win-2" in nodes(lab)
    lab.playbook("remove-node.yml", "-e", "node=win-2", "-e", "reset_nodes=false", *CONFIRMED).succeeded()
    assert ("win-2" in nodes(lab), claims(lab)) == (False, {})
    lab.reimage("win-2")


def test_a_reset_with_a_limit_leaves_no_node_behind_in_the_cluster(lab):
    lab.playbook("reset.yml", "--limit", "linux-1", "-e", "reset_confirmation=yes").succeeded()
    assert "linux-1" not in nodes(lab)
    assert "kubelet.conf" not in lab.exec("linux-1", "find", "/etc", "-name", "kubelet.conf")


def test_a_reset_takes_the_whole_fleet_down(lab, before_the_join):
    lab.playbook("reset.yml", "-e", "reset_confirmation=yes").succeeded()
    assert belongings(lab, "win-1") == before_the_join
    assert "kube-apiserver" not in lab.exec("cp-1", "ps", "-e", "-o", "comm")
    assert not lab.playbook("reset.yml", "-e", "reset_confirmation=yes").succeeded().changed
