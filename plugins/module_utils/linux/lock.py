"""The lock that keeps runs apart on a host."""

from __future__ import annotations

import fcntl
import os
from contextlib import contextmanager
from typing import Iterator

from ..errors import Refusal
from ..waiting import wait_until
from . import paths
from .shell import Shell

UPGRADE_UNIT = "mixedfleet-kubeadm-upgrade.service"
_LOCK_PATIENCE = 1800


@contextmanager
def locked(shell: Shell) -> Iterator[None]:
    """Waits for other runs, whose work goes on after their controller is killed."""
    descriptor = os.open(paths.LOCK, os.O_CREAT | os.O_RDWR, 0o600)

    def is_ours() -> bool:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        return shell.unit(UPGRADE_UNIT, "ActiveState")["ActiveState"] in ("", "inactive", "failed")

    shell.inherited.append(descriptor)
    try:
        if not wait_until(is_ours, _LOCK_PATIENCE, interval=1):
            raise Refusal(
                f"Another run has been working on this host for {_LOCK_PATIENCE // 60} minutes. Let it finish, or "
                f"find it with `fuser -v {paths.LOCK}` and `systemctl status {UPGRADE_UNIT}` and end it."
            )
        yield
    finally:
        shell.inherited.remove(descriptor)
        os.close(descriptor)
