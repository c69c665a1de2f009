from __future__ import annotations

from typing import Any

from ..module_utils.errors import refuse_if_any
from ..plugin_utils.executor.steps import Batch
from ..plugin_utils.windows import jobs
from ..plugin_utils.windows.action import WindowsAction
from ..plugin_utils.windows.gmsa import checks as gmsa
from ..plugin_utils.windows.plans.prepare import may_need_restart
from ..plugin_utils.windows.situation import Situation
from ..plugin_utils.windows.wanted import wanted_node


class ActionModule(WindowsAction):
    def act(self) -> dict[str, Any]:
        known = set(gmsa.warnings(self.situation()))
        self.converge(self._plan)
        situation = self.situation()
        # Only now may the host have the tools that can ask the domain.
        refuse_if_any(gmsa.problems(situation))
        for warning in sorted(set(gmsa.warnings(situation)) - known):
            self.warn(f"{self.host_name}: {warning}")
        is_unfinished = may_need_restart(situation.facts, wanted_node(situation, situation.target))
        return {
            "reboot_required": not situation.is_joined and (self.restart_asked or is_unfinished),
            "snapshot": self.snapshot(preparation_assumed=self.check_mode),
        }

    def _plan(self, situation: Situation) -> Batch:
        # Preparing starts no kubelet, so the version skew policy has no say yet.
        return jobs.preparation(situation, jobs.wanted_for_join(situation, upgrade_follows=True))
