from __future__ import annotations

from typing import Any

from ..module_utils.errors import refuse_if_any
from ..plugin_utils.executor.steps import Batch
from ..plugin_utils.windows import preflight
from ..plugin_utils.windows.action import WindowsAction
from ..plugin_utils.windows.connection.remote import ContactLost
from ..plugin_utils.windows.plans.reset import reset
from ..plugin_utils.windows.situation import Situation


class ActionModule(WindowsAction):
    def act(self) -> dict[str, Any]:
        refuse_if_any(preflight.ownership_problems(self.situation()))
        try:
            self.converge(self._plan)
        except ContactLost:
            # Deleting the virtual switch drops the connection.
            self.reconnect()
            self.converge(self._plan)
        return {}

    def _plan(self, situation: Situation) -> Batch:
        return reset(situation.facts)
