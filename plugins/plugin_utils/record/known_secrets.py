"""The secrets among a run's variables, which are taken out of its record wherever they appear."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from ansible.template import Templar

from ..support.host_secrets import secrets_among
from ..support.scrubber import Scrubber
from ..support.secret_names import SECRET_NAME

# Each further host's secrets make every text slower to search.
_MOST_HOSTS = 200


class KnownSecrets:
    def __init__(self) -> None:
        self.scrubber = Scrubber()
        self._hosts: set[str] = set()

    def learn_of_groups(self, manager: Any) -> None:
        """From one host of each. They have the extra variables too."""
        groups = manager._inventory.groups.values()
        hosts = [hosts[0] for group in groups if (hosts := group.get_hosts())]
        self._learn_of_hosts(manager, [*hosts, manager._inventory.get_host("localhost")])

    def learn_of_failure(self, host: Any, task: Any) -> None:
        """Its message may quote whatever the task can see, and what has a secret's name is resolved if it uses it."""
        manager = task.get_variable_manager()
        self._learn_of_hosts(manager, manager._inventory.get_hosts(ignore_limits=True, ignore_restrictions=True))
        used = filter(SECRET_NAME.search, re.findall(r"\w+", str(task.get_ds())))
        self._learn(manager, manager.get_vars(play=task.get_play(), host=host, task=task), used)

    def _learn_of_hosts(self, manager: Any, hosts: list[Any]) -> None:
        for host in hosts[:_MOST_HOSTS]:
            if host.name not in self._hosts:
                self._hosts.add(host.name)
                self._learn(manager, manager.get_vars(host=host))

    def _learn(self, manager: Any, variables: dict[str, Any], used: Iterable[str] = ()) -> None:
        templar = Templar(loader=manager._loader, variables=variables)
        found = secrets_among(variables, lambda name: templar.template(variables[name]), set(used))
        self.scrubber.learn(found)
