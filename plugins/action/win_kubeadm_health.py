from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal
from ..plugin_utils.windows import diagnosis
from ..plugin_utils.windows.action import WindowsAction


class ActionModule(WindowsAction):
    def act(self) -> dict[str, Any]:
        facts = self.reconnect()
        problems = [*self.arguments["problems"], *diagnosis.host_problems(facts)]
        if problems:
            raise Refusal(diagnosis.explain(facts, problems))
        return {}
