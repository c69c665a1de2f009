from __future__ import annotations

import multiprocessing
import os
import subprocess

from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.playbook import runs


def test_a_killed_run_is_dead_even_before_it_is_collected():
    with subprocess.Popen(["sleep", "60"]) as process:
        run = runs.run_name(process.pid)
        assert runs.is_alive(run)
        process.kill()
        os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)
        assert not runs.is_alive(run)
    assert not runs.is_alive(run)


def test_a_later_process_with_the_same_id_is_not_the_run():
    assert not runs.is_alive(runs.run_name(os.getpid()) + "0")


def test_a_worker_names_the_playbooks_process_and_not_itself():
    with multiprocessing.get_context("fork").Pool(1) as workers:
        assert workers.apply(runs.playbook_pid) == os.getpid()
