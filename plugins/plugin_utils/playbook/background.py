"""Repeats a job in a process of its own, for as long as this run of ansible-playbook lives."""

from __future__ import annotations

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress

from . import runs

_LOOK_SECONDS = 0.5


def repeat_while_alive(run: str, job: Callable[[], object], seconds: float) -> None:
    """Returns at once. A job that fails is tried again at its next turn."""
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return
    try:
        # A second fork, so that the process is not the child of a worker that is about to end.
        if os.fork() == 0:
            _detach()
            _repeat(run, job, seconds)
    finally:
        os._exit(0)


def _detach() -> None:
    """Whoever reads the playbook's output waits until nobody holds it open."""
    os.setsid()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_DFL)
    nothing = os.open(os.devnull, os.O_RDWR)
    for stream in (0, 1, 2):
        os.dup2(nothing, stream)


def _repeat(run: str, job: Callable[[], object], seconds: float) -> None:
    due = time.monotonic() + seconds
    while runs.is_alive(run):
        if time.monotonic() < due:
            time.sleep(_LOOK_SECONDS)
            continue
        due = time.monotonic() + seconds
        with suppress(Exception):
            job()
