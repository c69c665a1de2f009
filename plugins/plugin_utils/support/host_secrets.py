"""Finds the secrets among all the variables that Ansible has for a host."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ansible.errors import AnsibleError

from ..inventory.documented import documented_names
from .secret_names import SECRET_NAME
from .secrets import secrets_in

# These hold no secret of the inventory. Some are as large as the fleet, and some have names that look as if they did.
_NOT_SEARCHED = (
    *("groups", "vars", "hostvars", "play_hosts", "ansible_play_hosts", "ansible_play_hosts_all", "ansible_play_batch"),
    *("ansible_facts", "ansible_env", "ansible_psrp_auth"),
    *("kube_cluster", "kube_host", "kube_plan", "rolling_route"),
)
# Nor do the results that our own tasks register.
_OUR_RESULT = re.compile(r"(kube|fleet|rolling|removal|support)_\w+")


def secrets_among(
    written: Mapping[str, Any], resolve: Callable[[str], Any], used: Collection[str] = ()
) -> Iterator[str]:
    """Templates are resolved only where a run would resolve them anyway, since a lookup can have effects."""
    for name, value in written.items():
        is_used = (
            name in documented_names() or name in used or (name.startswith("ansible_") and SECRET_NAME.search(name))
        )
        is_our_result = _OUR_RESULT.fullmatch(name) and isinstance(value, Mapping) and "changed" in value
        if name not in _NOT_SEARCHED and not is_our_result:
            with suppress(AnsibleError):
                yield from secrets_in(resolve(name) if is_used else value, name)
