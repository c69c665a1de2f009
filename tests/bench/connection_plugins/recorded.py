"""A Windows host that costs nothing: it answers every module with the reading that is stored under its name."""

from __future__ import annotations

import json
import time
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
from ansible.plugins.connection import ConnectionBase

DOCUMENTATION = """
name: recorded
short_description: Answer with a stored reading
description: For the benchmark.
options:
  answer:
    description: The file that holds the reading.
    vars: [{name: recorded_answer}]
"""
SECONDS_FROM_1601_TO_1970 = 11_644_473_600


class Connection(ConnectionBase):
    transport = "recorded"
    module_implementation_preferences = (".ps1", ".exe", "")
    allow_executable = False
    has_pipelining = always_pipeline_modules = True
    _shell_type = "powershell"

    def _connect(self) -> Connection:
        return self

    def exec_command(self, cmd: str, in_data: bytes | None = None, sudoable: bool = True) -> tuple[int, bytes, bytes]:
        answer = json.loads(Path(self.get_option("answer")).read_text())
        answer["facts"]["system"]["file_time"] = (time.time() + SECONDS_FROM_1601_TO_1970) * 1e7
        return 0, json.dumps(answer).encode(), b""

    def put_file(self, *paths: Any) -> None:
        raise AnsibleError("A recorded host has no files.")

    fetch_file = put_file

    def close(self) -> None:
        pass
