from __future__ import annotations

from typing import Any

from ..module_utils.errors import refuse_if_any
from ..module_utils.records import dump
from ..plugin_utils.fleet.endpoint import dependence
from ..plugin_utils.updates.planning import patch_problems
from ..plugin_utils.windows import jobs, preflight
from ..plugin_utils.windows.action import SHARED_ARGUMENTS, WindowsAction


class ActionModule(WindowsAction):
    ARGUMENTS = {
        **SHARED_ARGUMENTS,
        "job": {"type": "str", "choices": ["join", "upgrade", "patch", "reset"]},
        "upgrade_follows": {"type": "bool", "default": False},
        "network_follows": {"type": "bool", "default": False},
    }

    def act(self) -> dict[str, Any]:
        situation, job = self.situation(), self.arguments["job"]
        wanted, warnings, versions = None, [], []
        if job == "join":
            wanted = jobs.wanted_for_join(situation, upgrade_follows=self.arguments["upgrade_follows"])
            versions = jobs.versions_for_join(situation, wanted)
            warnings = list(jobs.join_warnings(situation, wanted))
        elif job == "upgrade" and situation.is_joined:
            wanted = jobs.wanted_for_upgrade(self.with_originals(situation))
            versions = jobs.versions_for_upgrade(situation, wanted)
            warnings = list(preflight.warnings(situation, wanted))
        elif job == "patch":
            refuse_if_any(patch_problems(situation))
        elif job:
            refuse_if_any(preflight.ownership_problems(situation))
        for warning in warnings:
            self.warn(f"{self.host_name}: {warning}")
        # Without the host's name, Ansible prints it once for all hosts.
        for warning in dependence(situation.cluster) if job == "join" and situation.cluster else ():
            self.warn(warning)
        summary = dump(jobs.summary(situation, wanted, versions))
        snapshot = self.snapshot(route=summary["route"], network_follows=self.arguments["network_follows"])
        return {**summary, "snapshot": snapshot}
