"""Names this run of ansible-playbook, and tells whether another run of this controller is still alive.

A run is the playbook's process and not a worker, since workers can outlive a killed parent.
"""

from __future__ import annotations

import contextlib
import hashlib
import multiprocessing
import os
import socket
import subprocess
from pathlib import Path


def playbook_pid() -> int:
    parent = multiprocessing.parent_process()
    return parent.pid if parent and parent.pid else os.getpid()


def run_name(pid: int) -> str:
    """The start time tells a process from a later one with the same id."""
    return f"{_controller()}:{pid}:{_started(pid)}"


def holder(pid: int) -> str:
    return f"process {pid} on {socket.gethostname()}"


def is_alive(run: str) -> bool:
    dummy, pid, started = run.split(":", 2)
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        # Another user's process, whose details may be hidden.
        return _started(int(pid)) in (None, started)
    return _started(int(pid)) == started


def _controller() -> str:
    """The same for two processes only if they see the same process ids. Containers can share a host name."""
    parts = [socket.gethostname()]
    with contextlib.suppress(OSError):
        parts += [Path("/proc/sys/kernel/random/boot_id").read_text(), os.readlink("/proc/self/ns/pid")]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def _started(pid: int) -> str | None:
    """None for a process that has ended, even if its parent has not collected it."""
    if Path("/proc/self/stat").exists():
        try:
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        except OSError:
            return None
        return None if fields[0] == "Z" else fields[19]
    environment = {**os.environ, "LC_ALL": "C", "TZ": "UTC"}
    command = ["ps", "-o", "stat=", "-o", "lstart=", "-p", str(pid)]
    fields = subprocess.run(command, capture_output=True, text=True, check=False, env=environment).stdout.split()
    return "-".join(fields[1:]) if fields and not fields[0].startswith("Z") else None
