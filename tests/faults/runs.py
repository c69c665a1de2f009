"""One run of ansible-playbook, which waits for the campaign at each step."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import socket
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from tests.lab import processes
from tests.lab.api import Lab, Play

CALLBACKS = Path(__file__).parent / "callback_plugins"
LONGEST_RUN = 900


class Listener:
    """The controller goes on when a method returns."""

    def begin(self, run: Run, name: str, on_host: bool) -> None:
        pass

    def end(self, name: str, status: str) -> None:
        pass


def descendants(pid: int) -> list[int]:
    children: list[int] = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, listing.read_text().split())
    return [*children, *(found for child in children for found in descendants(child))]


class Run:
    """Whatever the controller writes for itself goes to `scratch`, where it is searched for secrets."""

    def __init__(self, lab: Lab, host: str, collection: Path, command: Sequence[str], scratch: Path, log: Path) -> None:
        self._log, self._address = log, scratch / "stops"
        self._workers: dict[int, str | None] = {}
        self._address.unlink(missing_ok=True)
        self._server = socket.socket(socket.AF_UNIX)
        self._server.bind(str(self._address))
        self._server.listen()
        self._server.settimeout(0.2)
        environment = {
            "ANSIBLE_CONFIG": str(collection / "ansible.cfg"),
            "ANSIBLE_CALLBACK_PLUGINS": str(CALLBACKS),
            # Every result is printed, to be searched for secrets, and YAML would take seconds a run.
            "ANSIBLE_CALLBACK_RESULT_FORMAT": "json",
            "ANSIBLE_LOCAL_TEMP": str(scratch),
            "TMPDIR": str(scratch),
            "PYTHONUNBUFFERED": "1",
            "FAULTS_SOCKET": str(self._address),
            "FAULTS_HOST": host,
        }
        playbook, *arguments = command
        self._process = lab.start_playbook(collection / playbook, "--verbose", *arguments, env=environment)
        self._reader = threading.Thread(target=self._keep_output, daemon=True)
        self._reader.start()

    def _keep_output(self) -> None:
        with self._log.open("w", buffering=1) as log:
            log.writelines(self._process.stdout or ())

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def see_through(self, listener: Listener) -> Play:
        deadline = time.monotonic() + LONGEST_RUN
        try:
            while self.is_running and time.monotonic() < deadline:
                with contextlib.suppress(TimeoutError):
                    self._answer(listener)
        finally:
            if self.is_running:
                self.kill(with_workers=True)
            self._server.close()
        # Workers that live on keep the pipe open.
        self._reader.join(2 if self._workers else 30)
        return Play(self._process.wait(), self._log.read_text())

    def _answer(self, listener: Listener) -> None:
        with self._server.accept()[0] as line, line.makefile() as stream:
            message = json.loads(stream.readline() or "{}")
            event = message.pop("event", None)
            if event == "begin":
                listener.begin(self, **message)
            elif event == "end":
                listener.end(**message)
            with contextlib.suppress(OSError):
                line.sendall(b".")

    def kill(self, with_workers: bool) -> None:
        self._process.send_signal(signal.SIGSTOP)
        self._workers = {pid: processes.started_at(pid) for pid in descendants(self._process.pid)}
        self._process.kill()
        if with_workers:
            self.end_workers()

    def end_workers(self) -> None:
        for pid, started in self._workers.items():
            if started and processes.started_at(pid) == started:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
