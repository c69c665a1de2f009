"""Tells the campaign when a step begins and ends, and holds the controller until it answers.

With FAULTS_HOST, only that host's steps and the cluster's count. Without it, a step's name says whose it is.
"""

from __future__ import annotations

import json
import os
import re
import socket
from collections import Counter
from typing import Any

from ansible.plugins.callback import CallbackBase

# These reach neither a host nor the cluster, so a fault at one of them is a fault at the next step.
BOOKKEEPING = re.compile(
    r"\.(add_host|assert|debug|fail|group_by|include_\w+|meta|set_fact|validate_argument_spec"
    r"|kube_inventory_info|kube_claims|kube_confirm|kube_plan)$"
)


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "stops"

    def __init__(self) -> None:
        super().__init__()
        self._title = ""
        self._begun: Counter[str] = Counter()
        self._running: dict[tuple[str, str], str] = {}
        self._last_host = ""

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._last_host = ""

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        # Only now is the name sure to be templated.
        self._title = task.name

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        action = task.resolved_action or task.action
        only = os.environ["FAULTS_HOST"]
        if BOOKKEEPING.search(f".{action}") or not (task.run_once or only in ("", host.name)):
            return
        title = self._title if only else self._title + self._whose(host.name, task.run_once)
        self._begun[title] += 1
        count = self._begun[title]
        name = self._running[host.name, task._uuid] = title if count == 1 else f"{title} ({count})"
        self._tell(event="begin", name=name, on_host=not (task.run_once or task.delegate_to))

    def _whose(self, host: str, is_for_all: bool) -> str:
        """A run that resumes has fewer waves, so a step on the cluster is known by the host whose turn it ends."""
        if is_for_all:
            return f" [after {self._last_host}]" if self._last_host else ""
        self._last_host = host
        return f" [{host}]"

    def v2_runner_on_ok(self, result: Any) -> None:
        self._end(result, "changed" if result.is_changed() else "ok")

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._end(result, "skipped")

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._end(result, "failed")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._end(result, "failed")

    def _end(self, result: Any, status: str) -> None:
        if name := self._running.pop((result._host.name, result._task._uuid), None):
            self._tell(event="end", name=name, status=status)

    def _tell(self, **message: object) -> None:
        with socket.socket(socket.AF_UNIX) as line:
            line.connect(os.environ["FAULTS_SOCKET"])
            line.sendall(json.dumps(message).encode() + b"\n")
            line.recv(1)
