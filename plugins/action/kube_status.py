from __future__ import annotations

import gc
import json
import re
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible import context

from ..module_utils.cluster.rollout.plan import Host
from ..module_utils.cluster.rollout.waves import POOLS
from ..module_utils.errors import Refusal, refuse_if_any
from ..module_utils.records import dump, load
from ..module_utils.status.cluster_status import ClusterStatus
from ..plugin_utils.fleet.variables import fleet_in
from ..plugin_utils.inventory.groups import Inventory
from ..plugin_utils.kubespray.unapplied import find_unapplied
from ..plugin_utils.kubespray.variables import of_task
from ..plugin_utils.playbook.quiet_action import QuietAction, brief, failure_of
from ..plugin_utils.reports.folder import shortened
from ..plugin_utils.reports.text import one_line
from ..plugin_utils.status import report_files as writing
from ..plugin_utils.status.cells import headline
from ..plugin_utils.status.commands import Commands
from ..plugin_utils.status.findings import SEVERITIES
from ..plugin_utils.status.hosts import HostStatus
from ..plugin_utils.status.report import make_report
from ..plugin_utils.status.scene import make_scene
from ..plugin_utils.status.settings import StatusSettings
from ..plugin_utils.status.table import table_lines

# Listing every pod of a large cluster takes minutes. Each request has a limit of its own.
_CLUSTER_SECONDS = 900
# Where the role registers what the two host modules return.
_READINGS = ("status_linux", "status_windows")
# Other extra variables may be passwords, so the suggested commands repeat only these, and files.
_PASSED_ON = ("kube_version", "kube_kubeconfig", "kube_windows_group", "kube_max_unavailable")


class ActionModule(QuietAction):
    NAMES_HOST = False

    def work(self) -> dict[str, Any]:
        # This worker ends with the task, and looking for garbage among a large fleet's records doubles its time.
        gc.disable()
        own = self.settings(StatusSettings)
        fleet, read = fleet_in(self.variables), self._read_cluster if self.variables["kube_access"]["reached"] else None
        hosts, problems = list(self._hosts(fleet.inventory)), self.variables["kube_access_problems"]
        scene = make_scene(fleet, hosts, read, problems, self._commands(), time.time())
        asked = replace(fleet, hosts={host.name: host.reading.host for host in hosts if host.reading})
        refused = find_unapplied(asked, of_task(self), gets_external_etcd=True).causes()
        scene = replace(scene, settings=replace(scene.settings, problems=[*scene.settings.problems, *refused]))
        add_ons = self.variables.get("status_add_ons", {})
        problem = brief(add_ons.get("msg", ""))
        report = make_report(replace(scene, add_ons=list(add_ons.get("objects", ())), add_ons_problem=problem))
        self.say("", *table_lines(report), "")
        files = [] if self.check_mode else writing.write_report(report, own.folder)
        self.say(one_line(f"Wrote {' and '.join(map(shortened, files))}.") if files else "Check mode writes no report.")
        kinds = [finding.kind for finding in report.findings]
        result = {"changed": False, "severity": report.severity, "findings": kinds, "files": files}
        limit = own.kube_status_fail_on
        if limit in SEVERITIES and report.severity in SEVERITIES[: SEVERITIES.index(limit) + 1]:
            return {**result, "failed": True, "msg": f"{headline(report)}, and kube_status_fail_on is {limit}."}
        return result

    def _read_cluster(self, hosts: list[Host]) -> ClusterStatus:
        seen = self.variables["fleet_reading"]["results"][-1].get("seen")
        request = json.dumps({"hosts": dump(hosts), "seen": seen and json.loads(seen)})
        arguments = {"kubeconfig": self.arguments["kubeconfig"] or "", "api_timeout": 10, "request": request}
        try:
            answer = self.ask("kube_status", arguments, _CLUSTER_SECONDS)
            refuse_if_any([failure_of(answer)] if answer.get("failed") else [])
        except Refusal as refusal:
            raise refusal.about(self.host_name) from None
        return load(ClusterStatus, json.loads(answer["reading"]))

    def _hosts(self, inventory: Inventory) -> Iterator[HostStatus]:
        selected, refused = set(inventory.selected), self.variables["kube_fleet"].get("problems", {})
        groups = inventory.control_plane, inventory.linux_workers, inventory.windows
        for pool, names in zip(POOLS, groups, strict=True):
            for name in map(str, names):
                written = self.variables["hostvars"].raw_get(name)
                read = next((written[key]["host"] for key in _READINGS if "host" in written.get(key, {})), None)
                if read:
                    host = load(HostStatus, read)
                else:
                    cause = brief(refused.get(name, "its task failed")) if name in selected else "--limit leaves it out"
                    host = HostStatus(name, unread=cause.removeprefix(f"{name}: "))
                yield replace(host, pool=pool, selected=name in selected)

    def _commands(self) -> Commands:
        extra = self._task.get_variable_manager().extra_vars
        given = {name: str(self._templar.template(extra[name])) for name in _PASSED_ON if name in extra}
        files = [text for text in context.CLIARGS.get("extra_vars") or () if text.startswith("@")]
        pairs = [json.dumps({k: v}) if re.search(r"[^\w./%-]", v) else f"{k}={v}" for k, v in given.items()]
        return Commands(
            inventories=[shortened(str(source)) for source in self.variables.get("ansible_inventory_sources", [])],
            kubeconfig=shortened(self.arguments["kubeconfig"] or ""),
            variables=[*files, *pairs],
            is_clone=Path("join-windows.yml").is_file(),
        )
