"""What the role's look has left in each host's etcd_look. A host that did not answer is still in the play."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.records import load
from ..fleet.fleet import Fleet
from ..fleet.host import Host
from ..fleet.variables import fleet_in
from ..playbook.action import Action
from ..playbook.quiet_action import brief
from .settings import RestoreSettings


def wanted_snapshot(action: Action) -> str:
    wanted = action.settings(RestoreSettings).etcd_snapshot
    if not wanted:
        raise Refusal("etcd_snapshot is not set. Give a snapshot's folder, or run with -e etcd_snapshot=latest.")
    return wanted


def looks_in(variables: Mapping[str, Any], hosts: Collection[str]) -> dict[str, Any]:
    """In the inventory's order."""
    fleet, in_play = variables["kube_fleet"], set(hosts)
    windows = set(fleet["windows"])
    names = (name for name in fleet["selected"] if name in in_play)
    return {
        name: variables["hostvars"][name]["etcd_windows_look" if name in windows else "etcd_look"] for name in names
    }


def trouble_of(name: str, look: Mapping[str, Any]) -> str:
    """Empty for a host that was read."""
    if look.get("unreachable"):
        return f"Ansible cannot reach {name}: {brief(look.get('msg'))}"
    return "" if "healthy" in look or "node_name" in look else str(look.get("msg") or f"{name}: it could not be read.")


def fleet_looked_at(variables: Mapping[str, Any]) -> Fleet:
    looks = looks_in(variables, set(variables["kube_fleet"]["selected"]) - set(variables["kube_fleet"]["problems"]))
    hosts = {name: load(Host, look) for name, look in looks.items() if "node_name" in look}
    return fleet_in(variables, hosts)
