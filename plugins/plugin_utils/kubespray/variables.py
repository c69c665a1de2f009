"""Every host's variables, as a task that runs once can see them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..playbook.action import Action


@dataclass(frozen=True)
class Variables:
    # Gives all of a host's, with templates and vaulted values left as they are.
    written: Callable[[str], Mapping[str, Any]]
    # Gives one variable of a host. It may fail in any way that a user's template can.
    resolved: Callable[[str, str], Any]
    # kubespray's group of that name.
    etcd: Sequence[str] = ()


def of_task(action: Action) -> Variables:
    def resolved(host: str, name: str) -> Any:
        view = action.view_on(host)
        return view.templar.template(view.variables[name])

    return Variables(lambda host: action.view_on(host).variables, resolved, action.variables["groups"].get("etcd", []))
