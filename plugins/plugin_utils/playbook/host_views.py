"""What a task that runs once would see on another host. hostvars lacks the variables of plays, roles and imports."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...module_utils.errors import Refusal
from .ownership import is_ours

_OF_THE_PLAY = ("ansible_play_hosts_all", "ansible_play_hosts", "ansible_play_batch")


class HostView(NamedTuple):
    # With templates and vaulted values left as they are.
    variables: dict[str, Any]
    templar: Any


def view_on(host: str, task: Any, own_variables: Mapping[str, Any], templar: Any) -> HostView:
    """A user's own play speaks only for its hosts. What an import gives to one of ours is for the whole fleet."""
    manager, play = task.get_variable_manager(), task.get_play()
    found = manager._inventory.get_host(host)
    if found is None:
        raise Refusal("The inventory has no such host. Correct the name.")
    if is_ours(play) or host in own_variables["ansible_play_hosts_all"]:
        # Ansible would make the play's lists of hosts anew for each host, and they are the task's own.
        variables = manager.get_vars(play, found, task, _hosts=[host], _hosts_all=[host])
        variables |= {name: own_variables[name] for name in _OF_THE_PLAY}
    else:
        variables = manager.get_vars(host=found)
    return HostView(variables, templar.copy_with_new_env(available_variables=variables))
