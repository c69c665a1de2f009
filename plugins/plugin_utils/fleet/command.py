"""What makes two runs of a job the same command, so that the second goes on where the first has ended."""

from __future__ import annotations

import hashlib
import json
import re
from collections.abc import Mapping
from typing import Any

from ..inventory.documented import documented_names

# Ansible's own, and those that AWX and Semaphore give each launch anew.
_NOT_THE_USERS = ("ansible_", "awx_", "tower_", "semaphore_")
_CHOOSE_THE_WORK = ("kube_tasks", "kube_reboot_only_if_needed")
_ROUNDS = 200_000


def command_name(job: str, limit: str | None, extra_variables: Mapping[str, Any]) -> str:
    """The remedies that a run gives are to leave a host out, or to set one of our variables. Neither counts.

    Nor do the hosts that the limit comes to, since hosts join and leave between two runs.
    """
    terms = {term.strip() for term in re.split("[,:](?![0-9]*])", limit or "")} - {"", "all"}
    own = {
        name: value
        for name, value in sorted(extra_variables.items())
        if name in _CHOOSE_THE_WORK or not (name in documented_names() or name.startswith(_NOT_THE_USERS))
    }
    text = json.dumps([sorted(term for term in terms if not term.startswith("!")), own], default=str)
    # The name is stored in the cluster, and a variable may be a password.
    return f"{job}-{hashlib.pbkdf2_hmac('sha256', text.encode(), job.encode(), _ROUNDS).hex()[:12]}"
