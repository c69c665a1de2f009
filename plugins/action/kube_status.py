from __future__ import annotations

import gc
import json
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ansible import constants, context
from ansible.errors import AnsibleError
from ansible.utils.display import Display

from ..module_utils.cluster.rollout.waves import POOLS
from ..module_utils.cluster.snapshot import Cluster
from ..module_utils.errors import Refusal
from ..module_utils.records import dump, load
from ..module_utils.status.cluster_status import ClusterStatus
from ..plugin_utils.playbook.quiet_action import QuietAction, brief, failure_of
from ..plugin_utils.status import writing
from ..plugin_utils.status.cells import headline
from ..plugin_utils.status.commands import Commands, shortened
from ..plugin_utils.status.findings import SEVERITIES, Scene
from ..plugin_utils.status.hosts import HostStatus
from ..plugin_utils.status.phrases import one_line
from ..plugin_utils.status.report import Report, make_report
from ..plugin_utils.status.rows import make_rows
from ..plugin_utils.status.settings import StatusSettings
from ..plugin_utils.status.table import table_lines

# Listing every pod of a large cluster takes minutes. Each request has a limit of its own.
_CLUSTER_SECONDS = 900
# Where the role registers what the two host modules return.
_READINGS = ("status_linux", "status_windows")
# Other extra variables may be passwords, so the suggested commands repeat only these, and files.
_PASSED_ON = ("kube_version", "kube_kubeconfig", "kube_windows_group", "kube_max_unavailable")


class ActionModule(QuietAction):
    ARGUMENTS = {
        "fleet": {"type": "dict", "required": True},
        "kubeconfig": {"type": "path"},
        "cluster": {"type": "dict"},
        "reached": {"type": "bool", "default": True},
        "problems": {"type": "list", "elements": "str", "default": []},
    }
    NAMES_HOST = False

    def work(self) -> dict[str, Any]:
        # This worker ends with the task, and looking for garbage among a large fleet's records doubles its time.
        gc.disable()
        own = self.settings(StatusSettings)
        report = self._report(list(self._hosts()))
        _show(["", *table_lines(report), ""])
        folder = Path(own.kube_report_dir).expanduser().absolute()
        files = [] if self.check_mode else writing.write_report(report, folder)
        _show([one_line(f"Wrote {' and '.join(map(shortened, files))}.") if files else "Check mode writes no report."])
        kinds = [finding.kind for finding in report.findings]
        result = {"changed": False, "severity": report.severity, "findings": kinds, "files": files}
        limit = own.kube_status_fail_on
        if limit in SEVERITIES and report.severity in SEVERITIES[: SEVERITIES.index(limit) + 1]:
            return {**result, "failed": True, "msg": f"{headline(report)}, and kube_status_fail_on is {limit}."}
        return result

    def _report(self, hosts: list[HostStatus]) -> Report:
        settings = load(Cluster, self.arguments["cluster"]) if self.arguments["cluster"] else None
        cluster, problems = None, [] if settings else list(self.arguments["problems"])
        try:
            cluster = self._read_cluster(hosts, settings) if self.arguments["reached"] else None
        except Refusal as refusal:
            problems.append(f"{self.host_name}: {refusal}")
        return make_report(Scene(make_rows(hosts, cluster), cluster, settings, problems, self._commands(), time.time()))

    def _read_cluster(self, hosts: list[HostStatus], settings: Cluster | None) -> ClusterStatus:
        request = {"members": [host.member for host in hosts], "version": settings.version if settings else None}
        arguments = {"kubeconfig": self.arguments["kubeconfig"] or "", "request": json.dumps(dump(request))}
        answer = self.ask("kube_status", arguments, _CLUSTER_SECONDS)
        if answer.get("failed"):
            raise Refusal(failure_of(answer))
        return load(ClusterStatus, json.loads(answer["reading"]))

    def _hosts(self) -> Iterator[HostStatus]:
        fleet = self.arguments["fleet"]
        selected, refused = set(fleet["selected"]), fleet.get("problems", {})
        for pool, group in zip(POOLS, ("control_plane", "linux_workers", "windows"), strict=True):
            for name in map(str, fleet[group]):
                written = self.variables["hostvars"].raw_get(name)
                read = next((written[key]["host"] for key in _READINGS if "host" in written.get(key, {})), None)
                if read:
                    host = load(HostStatus, read)
                else:
                    cause = brief(refused.get(name, "its task failed")) if name in selected else "--limit leaves it out"
                    override = self._variable(name, written, "kube_override_hostname").lower()
                    host = HostStatus(name, unread=cause.removeprefix(f"{name}: "), override=override)
                address = "" if host.reading else self._variable(name, written, "ansible_host")
                yield replace(host, pool=pool, selected=name in selected, ansible_host=address)

    def _variable(self, host: str, written: Mapping[str, Any], name: str) -> str:
        try:
            return str(self.variables["hostvars"][host][name] or "") if name in written else ""
        except AnsibleError:
            return ""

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


def _show(lines: list[str]) -> None:
    # The debug module would quote and fold the lines. A JSON callback owns standard output.
    Display().display("\n".join(lines) + "\n", stderr="json" in constants.DEFAULT_STDOUT_CALLBACK)
