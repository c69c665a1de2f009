"""Sorts an inventory's groups into a fleet."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils import settings
from ...module_utils.settings import setting
from ...module_utils.wording import listed

# Each group, then the names that older kubespray inventories give it.
_CONTROL_PLANE_GROUPS = ("kube_control_plane", "kube-master", "kube_master")
_WORKER_GROUPS = ("kube_node", "kube-node")
_WINDOWS_GROUP = "kube_windows"
# kubespray makes this group at run time, so its inventories have variables for it but need not list it.
_CLUSTER_GROUPS = ("k8s_cluster", "k8s-cluster")
GROUP_NAMES = (*_CONTROL_PLANE_GROUPS, *_WORKER_GROUPS, _WINDOWS_GROUP, *_CLUSTER_GROUPS)

# The need of a job whose hosts the variable of this name chooses.
NODE = "node"
# Among a job's needs: it has nothing to do with the workers.
ONLY_CONTROL_PLANE = "only_control_plane"
ONLY_LINUX = "only_linux"

_FLEET_GROUPS = f"{_CONTROL_PLANE_GROUPS[0]}, {_WORKER_GROUPS[0]} or {_WINDOWS_GROUP}"
_NO_CONTROL_PLANE = "The inventory's group kube_control_plane is missing or empty."
_DO_NOT_SLICE = " This playbook must see all of them, so it cannot run as job slices."
_SLICES_NEED_KUBECONFIG = " A job slice sees only its share of the hosts, so a sliced job needs kube_kubeconfig."


@dataclass(frozen=True)
class InventorySettings:
    kube_windows_group: str = setting(settings.text, _WINDOWS_GROUP)
    kube_kubeconfig: str | None = setting(lambda value: str(Path(settings.text(value)).expanduser().absolute()), None)


@dataclass(frozen=True)
class Access:
    host: str
    become: bool
    kubeconfig: str


@dataclass(frozen=True)
class Inventory:
    control_plane: list[str]
    linux_workers: list[str]
    windows: list[str]
    selected: list[str]
    access: list[Access]
    # The selected hosts whose very names --limit or `node` gives.
    named: list[str] = field(default_factory=list)

    @property
    def hosts(self) -> list[str]:
        return [*self.control_plane, *self.linux_workers, *self.windows]


def sort_inventory(groups: Mapping[str, Sequence[str]], in_run: Collection[str], given: InventorySettings) -> Inventory:
    def members(*group_names: str) -> list[str]:
        return list(dict.fromkeys(host for name in group_names for host in groups.get(name, ())))

    windows, control_plane = members(_WINDOWS_GROUP, given.kube_windows_group), members(*_CONTROL_PLANE_GROUPS)
    others = {*windows, *control_plane}
    workers = [host for host in members(*_WORKER_GROUPS) if host not in others]
    if given.kube_kubeconfig:
        access = [Access("localhost", False, given.kube_kubeconfig)]
    else:
        access = [Access(host, True, "") for host in control_plane]
    return Inventory(
        control_plane=control_plane,
        linux_workers=workers,
        windows=windows,
        selected=[host for host in (*control_plane, *workers, *windows) if host in in_run],
        access=access,
    )


def missing_memberships(
    fleet: Inventory, groups: Mapping[str, Sequence[str]], sources: Sequence[str]
) -> dict[str, list[str]]:
    """For each host, the groups that plays or group_vars expect it in, but that the inventory leaves it out of."""
    expected = {
        _CONTROL_PLANE_GROUPS[0]: fleet.control_plane,
        _WORKER_GROUPS[0]: fleet.linux_workers,
        _WINDOWS_GROUP: fleet.windows,
    }
    folders = [path if path.is_dir() else path.parent for path in map(Path, sources) if os.path.exists(path)]
    for name in _CLUSTER_GROUPS:
        has_variables = any(
            (folder / "group_vars" / (name + ending)).exists()
            for folder in folders
            for ending in ("", ".yml", ".yaml", ".json")
        )
        # A group without hosts exists too where a YAML inventory gives it only variables.
        if not groups.get(name) and (has_variables or name in groups):
            expected[name] = fleet.hosts
    # Ansible takes milliseconds to move a host. Outside --limit, only those that work is delegated to matter,
    # and the first Windows host, whose variables shape the add-ons of all.
    involved = {*fleet.selected, *fleet.control_plane, *fleet.windows[:1]}
    missing: dict[str, list[str]] = {}
    for name, hosts in expected.items():
        listed = set(groups.get(name, ()))
        for host in hosts:
            if host in involved and host not in listed:
                missing.setdefault(host, []).append(name)
    return missing


def is_idle_slice(
    fleet: Inventory, groups: Mapping[str, Sequence[str]], given: InventorySettings, needs: Collection[str]
) -> bool:
    """AWX deals all hosts out to a job's slices and keeps every group, so a slice may get no host for its job."""
    if not groups.get("all"):
        return False
    if "windows" in needs:
        return given.kube_windows_group in groups and not fleet.windows
    return "hosts_unless_sliced" in needs and not fleet.hosts and not set(GROUP_NAMES).isdisjoint(groups)


def limit_problems(fleet: Inventory, limit: str | None, in_run: Sequence[str], needs: Collection[str]) -> Iterator[str]:
    """Ansible skips a play that has no hosts, and calls that a success."""
    if limit is None:
        return
    if not limit.strip():
        yield "--limit is empty, which Ansible takes for every host. Name the hosts, or leave --limit out."
        return
    if "windows" in needs:
        usable, groups = fleet.windows, _WINDOWS_GROUP
    elif ONLY_CONTROL_PLANE in needs:
        usable, groups = fleet.control_plane, _CONTROL_PLANE_GROUPS[0]
    elif ONLY_LINUX in needs:
        usable, groups = [*fleet.control_plane, *fleet.linux_workers], "kube_control_plane or kube_node"
    elif "hosts_or_localhost" in needs:
        usable, groups = [*fleet.hosts, "localhost"], _FLEET_GROUPS
    elif "hosts_if_listed" in needs:
        usable, groups = fleet.hosts or ["localhost"], _FLEET_GROUPS
    else:
        usable, groups = fleet.hosts if _works_on_hosts(needs) else [], _FLEET_GROUPS
    if usable and set(usable).isdisjoint(in_run):
        yield (
            f"--limit {limit} selects {listed(in_run)}, but this playbook needs a host of {groups}. "
            f"Name at least one, as in --limit {usable[0]}."
        )


def _works_on_hosts(needs: Collection[str]) -> bool:
    return "hosts" in needs or "hosts_unless_sliced" in needs


def inventory_problems(
    fleet: Inventory,
    groups: Mapping[str, Sequence[str]],
    given: InventorySettings,
    needs: Collection[str],
    *,
    may_be_slice: bool = False,
) -> Iterator[str]:
    named = given.kube_windows_group
    if may_be_slice and is_idle_slice(fleet, groups, given, needs):
        return
    if named != _WINDOWS_GROUP and not (named in groups if may_be_slice else groups.get(named)):
        yield f"kube_windows_group names '{named}', but the inventory has no host in such a group. Correct the name."
    elif "windows" in needs and not fleet.windows:
        state = "is empty" if _WINDOWS_GROUP in groups else "is missing"
        yield f"The inventory's group {_WINDOWS_GROUP} {state}. List the Windows hosts in it.{_hint(groups)}"

    if "control_plane" in needs and not fleet.control_plane:
        yield f"{_NO_CONTROL_PLANE} List the control-plane hosts in it.{_DO_NOT_SLICE if may_be_slice else ''}"
    elif "cluster" in needs and not fleet.access:
        yield (
            f"{_NO_CONTROL_PLANE} List a control-plane host in it, or set kube_kubeconfig to reach the cluster from "
            f"this machine.{_SLICES_NEED_KUBECONFIG if may_be_slice else ''}"
        )
    elif not fleet.hosts and (_works_on_hosts(needs) or set(needs) <= {"hosts_or_localhost"}):
        yield f"The inventory has no host in {_FLEET_GROUPS}.{_hint(groups)}"
    for host in sorted(set(fleet.windows) & set(fleet.control_plane)):
        yield f"{host}: it is in kube_control_plane, but a Windows host can only be a worker. Take it out of one group."
    if given.kube_kubeconfig and not Path(given.kube_kubeconfig).is_file():
        yield f"kube_kubeconfig names {given.kube_kubeconfig}, which is no file on this machine. Correct the path."


def _hint(groups: Mapping[str, Sequence[str]]) -> str:
    # Such a group may hold domain controllers, so it is never used unasked.
    likely = [name for name, hosts in groups.items() if "win" in name.lower() and hosts]
    if likely:
        return f" If every host in '{likely[0]}' is to be a node, set kube_windows_group={likely[0]} instead."
    return "" if groups.get("all") else " The inventory has no hosts at all: check the path after -i."
