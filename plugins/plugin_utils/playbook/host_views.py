"""What a task that runs once would see on another host. hostvars lacks the variables of plays, roles and imports."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

_OF_THE_PLAY = ("ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch")


class HostView(NamedTuple):
    # With templates and vaulted values left as they are.
    variables: dict[str, Any]
    templar: Any


def view_on(host: str, task: Any, own_variables: Mapping[str, Any], templar: Any) -> HostView:
    manager = task.get_variable_manager()
    # Ansible would make the play's lists of hosts anew for each host, and they are the task's own.
    variables = manager.get_vars(
        task.get_play(), manager._inventory.get_host(host), task, _hosts=[host], _hosts_all=[host]
    ) | {name: own_variables[name] for name in _OF_THE_PLAY}
    return HostView(variables, templar.copy_with_new_env(available_variables=variables))
