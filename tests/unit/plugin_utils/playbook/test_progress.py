import os
import re
import threading
from queue import SimpleQueue

from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.playbook.progress import Progress


def test_long_task_names_its_host_and_its_first_steps_again_and_again():
    lines = SimpleQueue()
    progress = Progress("win-1", "Prepare", 0.01, lines.put)
    progress.now_at(["download a", "download b", "unpack", "install", "start"])
    with progress:
        shown = [lines.get(timeout=60), lines.get(timeout=60)]
    wanted = r"After \d+ s, win-1 is still at: Prepare \(download a; download b; unpack; 2 more\)"
    assert all(re.fullmatch(wanted, line) for line in shown)


def test_quick_task_shows_nothing_and_leaves_no_thread():
    lines, threads = [], set(threading.enumerate())
    with Progress("win-1", "Prepare", 3600, lines.append):
        pass
    assert (lines, set(threading.enumerate()) - threads) == ([], set())


def test_worker_of_a_killed_run_falls_silent(monkeypatch):
    lines = []
    progress = Progress("win-1", "Prepare", 0.01, lines.append)
    monkeypatch.setattr(os, "getppid", lambda: -1)
    with progress:
        progress._ticker.join(60)
    assert lines == []
