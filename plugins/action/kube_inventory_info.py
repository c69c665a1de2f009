from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ansible import context
from ansible.errors import AnsibleError
from ansible.inventory.manager import split_host_pattern

from ..module_utils.cluster.rollout.removal import RemovalSettings
from ..module_utils.errors import Refusal, refuse_if_any
from ..module_utils.records import dump
from ..module_utils.settings import read_settings, variable_names
from ..plugin_utils.inventory import mistakes
from ..plugin_utils.inventory.groups import (
    NODE,
    ONLY_CONTROL_PLANE,
    ONLY_LINUX,
    Inventory,
    InventorySettings,
    inventory_problems,
    is_idle_slice,
    limit_problems,
    missing_memberships,
    sort_inventory,
)
from ..plugin_utils.inventory.named_hosts import named_hosts
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.playbook.ownership import is_ours
from ..plugin_utils.playbook.runner import is_runner_job
from ..plugin_utils.record.events import Opened
from ..plugin_utils.record.recorder import Recorder, note
from ..plugin_utils.reports.folder import ReportSettings, check_folder


class ActionModule(Action):
    NAMES_HOST = False
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        groups = {name: list(hosts) for name, hosts in self.variables["groups"].items()}
        if self.arguments["groups_only"]:
            self._open_record(groups)
        given = read_settings(InventorySettings, self._fleet_variables(InventorySettings, groups))
        fleet = sort_inventory(groups, set(self.variables["ansible_play_hosts_all"]), given)
        missing = missing_memberships(fleet, groups, self.variables.get("ansible_inventory_sources", []))
        if self.arguments["groups_only"]:
            return {"changed": False, "regroup": missing}
        needs, limit = self.arguments["needs"], self.variables.get("ansible_limit")
        may_be_slice = is_runner_job() and limit is None
        refusals = [
            *inventory_problems(fleet, groups, given, needs, may_be_slice=may_be_slice),
            *limit_problems(fleet, limit, self.variables["ansible_play_hosts_all"], needs),
        ]
        if may_be_slice and is_idle_slice(fleet, groups, given, needs):
            self.warn(
                f"This job has no host of {given.kube_windows_group if 'windows' in needs else 'the fleet'}, and so "
                "nothing to do. Unless it is one slice of several, check the inventory."
            )
        if NODE in needs and not refusals:
            fleet = replace(fleet, selected=named_hosts(fleet, self.settings(RemovalSettings).node))
        given_names = set(fleet.selected if NODE in needs else split_host_pattern(limit or ""))
        fleet = replace(fleet, named=[name for name in fleet.selected if name in given_names])
        # A mistyped variable on a host outside the fleet may be the very reason for a refusal.
        names, windows = self.variables["ansible_play_hosts_all"] if refusals else fleet.selected, set(fleet.windows)
        hosts = {name: self._read(name, name in windows) for name in names}
        # Only a look at a Linux host shows whether its variables are kubespray's affair.
        spelled = [name for name in hosts if refusals or name in windows or "plan" not in needs]
        for warning in (
            *mistakes.group_warnings(groups, set(fleet.hosts)),
            *mistakes.unknown_names({name: hosts[name].written for name in spelled}),
            *mistakes.password_warnings(hosts.values()),
            *mistakes.version_warnings([hosts[name] for name in fleet.selected]),
        ):
            self.warn(warning)
        refuse_if_any(refusals)
        if missing:
            raise Refusal("kube_windows_group is set in a group that is only made at run time. Set it for all.")
        # The playbooks of one command share one start, and so one kube_stop_after.
        started = self.variables.get("kube_fleet", {}).get("started") or time.time()
        return {"changed": False, **dump(fleet), "started": started, "problems": self._problems(fleet, hosts)}

    def _open_record(self, groups: Mapping[str, list[str]]) -> None:
        """This is every playbook's first task."""
        note(Opened(""))
        if self.variables.get("fleet_is_only_read"):
            return
        if Recorder.current is None:
            if is_ours(self._task.get_play()):
                self.warn(
                    "This run writes no record, since Ansible chose its callbacks for a playbook before this one. "
                    "Set callbacks_enabled = mixedfleet.kubeadm.record, or run this playbook first."
                )
            return
        folder = read_settings(ReportSettings, self._fleet_variables(ReportSettings, groups)).folder / "runs"
        try:
            check_folder(folder)
        except Refusal as refusal:
            if not self.check_mode:
                raise Refusal(f"This run could not write its record. {refusal}") from None
            self.warn(f"Without --check, this run would be refused, as it could not write its record. {refusal}")
        if not self.check_mode:
            note(Opened(str(folder)))

    def _fleet_variables(self, kind: type, groups: Mapping[str, list[str]]) -> dict[str, Any]:
        """These hold for the whole fleet, on whichever group they were set, so one host of each group is asked."""
        names = variable_names(kind)
        found = {name: self._templar.template(self.variables[name]) for name in names if name in self.variables}
        for host in dict.fromkeys(hosts[0] for hosts in groups.values() if hosts):
            variables = self.variables["hostvars"][host]
            found = {name: variables[name] for name in names if name in variables and name not in found} | found
        return found

    def _read(self, host: str, is_windows: bool) -> mistakes.HostVariables:
        hostvars = self.variables["hostvars"]
        written = hostvars.raw_get(host)
        options = context.CLIARGS
        values = {"ansible_connection": options.get("connection"), "ansible_user": options.get("remote_user")}
        values.update({name: written[name] for name in mistakes.JUDGED if name in written})
        unresolved = [name for name, value in values.items() if not _is_plain(value)]
        resolver, unreadable = hostvars[host] if unresolved else {}, []
        for name in unresolved:
            try:
                values[name] = self._templar.template(resolver[name])
                str(values[name])  # An undefined or undecryptable value may fail only when it is used.
            except AnsibleError as error:
                unreadable.append(f"{name} cannot be read: {error}")
                del values[name]
        return mistakes.HostVariables(host, is_windows, written, values, unreadable)

    def _problems(self, fleet: Inventory, hosts: Mapping[str, mistakes.HostVariables]) -> dict[str, str]:
        """One bad host does not stop the others, unless it is of the control plane."""
        only_windows = "windows" in self.arguments["needs"]
        concerned = [name for name in fleet.selected if hosts[name].is_windows or not only_windows]
        if ONLY_CONTROL_PLANE in self.arguments["needs"]:
            concerned = [name for name in concerned if name in fleet.control_plane]
        if ONLY_LINUX in self.arguments["needs"]:
            concerned = [name for name in concerned if not hosts[name].is_windows]
        contacted = set() if "no_connections" in self.arguments["needs"] else self._contacted(concerned)
        found = {name: mistakes.host_problems(hosts[name], name in contacted) for name in concerned}
        found = {name: problems for name, problems in found.items() if problems}
        if len(found) == len(concerned) or not set(fleet.control_plane).isdisjoint(found):
            refuse_if_any(mistakes.grouped(found))
        return {name: str(Refusal(problems).about(name)) for name, problems in found.items()}

    def _contacted(self, hosts: Sequence[str]) -> set[str]:
        """A removal needs no connection to the hosts that stay, nor to a dead one."""
        try:
            removal = self.settings(RemovalSettings)
        except Refusal:
            return set(hosts)  # `node` is a common name, and here means something else.
        return (set(hosts) & set(removal.node) or set(hosts)) if removal.reset_nodes else set()


def _is_plain(value: Any) -> bool:
    """Resolving is slow, and few values need it."""
    return value is None or isinstance(value, (int, float)) or (isinstance(value, str) and "{" not in value)
