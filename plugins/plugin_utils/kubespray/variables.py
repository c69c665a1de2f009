"""Every host's variables, as a task that runs once can see them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

from . import catalogue


@dataclass(frozen=True)
class Variables:
    # Gives all of a host's, with templates and vaulted values left as they are.
    written: Callable[[str], Mapping[str, Any]]
    # Gives one variable of a host. It may fail in any way that a user's template can.
    resolved: Callable[[str, str], Any]
    # kubespray's group of that name.
    etcd: Sequence[str] = ()


def of_task(variables: Mapping[str, Any], templar: Any) -> Variables:
    """hostvars lacks a play's own variables, which are those that the task sees and its host does not."""
    hostvars = variables["hostvars"]
    own = hostvars.raw_get(variables["inventory_hostname"])
    of_play = {
        name: variables[name]
        for name in catalogue.defaults().keys() & variables.keys()
        if name not in own or catalogue.spelling(own[name]) != catalogue.spelling(variables[name])
    }
    return Variables(
        cache(lambda host: {**hostvars.raw_get(host), **of_play}),
        lambda host, name: templar.template(of_play[name]) if name in of_play else hostvars[host][name],
        variables["groups"].get("etcd", []),
    )
