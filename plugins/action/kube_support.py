from __future__ import annotations

import base64
import json
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ansible import constants
from ansible.errors import AnsibleError

from ..module_utils.cluster.module import ACCESS_ARGUMENTS
from ..module_utils.errors import Refusal, refuse_if_any
from ..module_utils.support.items import absent
from ..module_utils.wording import listed
from ..plugin_utils.fleet.fleet import Fleet
from ..plugin_utils.fleet.host import Host
from ..plugin_utils.fleet.variables import fleet_in
from ..plugin_utils.inventory.variables import host_settings
from ..plugin_utils.playbook.quiet_action import QuietAction, failure_of
from ..plugin_utils.reports.folder import check_folder
from ..plugin_utils.support import sources
from ..plugin_utils.support.archive import CLUSTER, HOST, Staging, write_archive
from ..plugin_utils.support.host_secrets import secrets_among
from ..plugin_utils.support.parts import Part, part_from
from ..plugin_utils.support.scrubber import Scrubber
from ..plugin_utils.support.settings import SupportSettings
from ..plugin_utils.windows import layout
from ..plugin_utils.windows.connection import language_mode
from ..plugin_utils.windows.settings import WindowsSettings

_MOST_LINES_FOR_A_HOST = 3


class ActionModule(QuietAction):
    NAMES_HOST = False
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        step = self.arguments["step"]
        if step not in ("plan", "secrets") and not self.arguments["plan"]:
            raise Refusal(f"The step {step} needs `plan`. Begin with the step plan, and pass on what it returns.")
        if self.check_mode and step in ("host", "cluster"):
            return {"changed": False, "reached": True}
        steps = {"plan": self._plan, "secrets": self._secrets, "host": self._host, "cause": self._cause}
        return {"changed": False, **(steps | {"cluster": self._cluster, "archive": self._archive})[step]()}

    @cached_property
    def _scrubber(self) -> Scrubber:
        return Scrubber(self.variables["support_secrets"]["secrets"])

    @cached_property
    def _staging(self) -> Staging:
        return Staging(self.arguments["plan"]["staging"])

    def _plan(self) -> dict[str, Any]:
        given, selected = self.settings(SupportSettings), self.variables["kube_fleet"]["selected"]
        refuse_if_any(
            f"node names {name}, but the inventory's fleet has no such host, or --limit leaves it out. "
            f"Use its name in the inventory, as in -e node={selected[0]}."
            for name in given.node
            if name not in selected
        )
        check_folder(given.folder)
        # Ansible removes its own temporary folder when the run ends, however the play does.
        staging = tempfile.mkdtemp(dir=constants.DEFAULT_LOCAL_TMP)
        hosts = list(dict.fromkeys(given.node or selected))
        return {"plan": {"hosts": hosts, "folder": str(given.folder), "staging": staging, **given.limits}}

    def _secrets(self) -> dict[str, Any]:
        fleet = self.variables["kube_fleet"]
        found = {self._play_context.password, self._play_context.become_pass}
        for host in (*fleet["control_plane"], *fleet["linux_workers"], *fleet["windows"]):
            found.update(self._secrets_of(host))
        return {"secrets": sorted(filter(None, found))}

    def _secrets_of(self, host: str) -> Iterator[str]:
        variables, templar = self.view_on(host)
        return secrets_among(variables, lambda name: templar.template(variables[name]))

    def _ask(self, module: str, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            answer = self.ask(module, arguments)
        except Refusal as refusal:
            return {"trouble": self.trouble(refusal)}
        if "collected" not in answer:
            constraint = language_mode.problem(self.run_command) if module.startswith("win_") else None
            return {"trouble": f"it failed on {self.host_name}: {constraint or failure_of(answer)}"}
        return answer

    def _cause(self) -> dict[str, Any]:
        try:
            self._connection.exec_command("exit", sudoable=False)
        except AnsibleError as error:
            self._keep({"trouble": f"Ansible cannot reach {self.host_name}: {error}"})
        return {}

    def _read_host(self) -> dict[str, Any]:
        try:
            given = self.settings(SupportSettings)
        except Refusal as refusal:
            return {"trouble": str(refusal)}  # Under no_log, a failure would not say why.
        request: dict[str, Any] = {"never": sources.NEVER, **given.limits}
        if self.host_name in self.variables["kube_fleet"]["windows"]:
            root = layout.CONTAINERD_ROOT
            # Logs are wanted most when something is wrong, which may be a variable.
            with suppress(Refusal):
                named = ("containerd_storage_dir", "containerd_extra_config")
                root = host_settings(WindowsSettings, self.variables, self._templar, only=named).containerd_root
            text = json.dumps({**request, "sources": sources.windows_sources(root)})
            return self._ask("win_kubeadm_support", {"request": base64.b64encode(text.encode()).decode()})
        request["sources"] = sources.linux_sources(given.kube_logs_file_mib)
        return self._ask("kube_support", {"step": "host", "request": request})

    def _keep(self, answer: dict[str, Any]) -> Part:
        items = answer.get("collected") or [absent("everything on the host", answer["trouble"])]
        part = part_from(items, self._scrubber)
        self._staging.put(self.host_name, HOST, part)
        return part

    def _host(self) -> dict[str, Any]:
        answer = self._read_host()
        part, is_censored = self._keep(answer), "censored" in answer.get("trouble", "")
        known = {"hostname": answer.get("hostname", "").lower(), "node_name": _recorded_node_name(part)}
        return {"reached": "collected" in answer, "lacks_cause": is_censored, "files": list(part.files), **known}

    def _cluster(self) -> dict[str, Any]:
        plan, hostvars = self.arguments["plan"], self.variables["hostvars"]
        seen = {host: hostvars.raw_get(host).get("support_host", {}) for host in plan["hosts"]}
        fleet = _with_answers(fleet_in(self.variables), seen)
        hosts = [
            {
                "name": host,
                "node": node,
                "files": [name for name in seen[host].get("files", ()) if name.startswith(("cni/", "kube-proxy/"))],
            }
            for host in plan["hosts"]
            if (node := fleet.node_name(host))
        ]
        arguments = {name: self.arguments[name] for name in ACCESS_ARGUMENTS}
        arguments.update(step="cluster", request={"hosts": hosts, "file_bytes": plan["file_bytes"]})
        if self.variables.get("kube_access", {}).get("reached", True):
            answer = self._ask("kube_support", arguments)
        else:
            answer = {"trouble": " ".join(self.variables["kube_access_problems"]) or "the inventory has no way to them"}
        for host in plan["hosts"]:
            trouble = answer.get("trouble") or fleet.why_no_node(host)
            items = answer.get("collected", {}).get(host) or [absent("the Node and its events", trouble)]
            self._staging.put(host, CLUSTER, part_from(items, self._scrubber))
        return {"reached": "collected" in answer}

    def _archive(self) -> dict[str, Any]:
        plan = self.arguments["plan"]
        try:
            if self.check_mode:
                line = f"Would collect from {listed(plan['hosts'])}, into an archive in {plan['folder']}."
                return {"changed": True, "lines": [line], "log_lines": [line]}
            path, missing = write_archive(Path(plan["folder"]), self._staging, plan["hosts"])
        finally:
            shutil.rmtree(plan["staging"], ignore_errors=True)
        lines = [f"{path} ({path.stat().st_size // 1024 + 1} KiB) is the archive of {listed(plan['hosts'])}."]
        for host, found in missing.items():
            lines += [f"{host} lacks {line}" for line in found[:_MOST_LINES_FOR_A_HOST]]
            if len(found) > _MOST_LINES_FOR_A_HOST:
                lines.append(f"{host} lacks {len(found) - _MOST_LINES_FOR_A_HOST} more: see README.txt in the archive.")
        return {"changed": True, "path": str(path), "missing": missing, "lines": lines, "log_lines": lines}


def _with_answers(fleet: Fleet, seen: Mapping[str, Mapping[str, Any]]) -> Fleet:
    """A Windows node has a record of its name. Any other host's is likely its hostname, if a Node has that."""
    nodes, hosts = fleet.cluster.nodes if fleet.cluster else {}, {}
    for name, said in seen.items():
        if said.get("node_name"):
            hosts[name] = Host(said["node_name"], joined=True)
        elif said.get("hostname") in nodes and not fleet.listing(name).kube_override_hostname:
            hosts[name] = Host(said["hostname"])
    return replace(fleet, hosts=hosts)


def _recorded_node_name(part: Part) -> str:
    try:
        return str(json.loads(part.files["config/release.json"])["node_name"])
    except (KeyError, TypeError, ValueError):
        return ""
