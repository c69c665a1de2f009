from __future__ import annotations

from typing import Any

from ..module_utils.wording import listed
from ..plugin_utils.playbook.action import ModuleAction


class ActionModule(ModuleAction):
    def _execute_module(self, **options: Any) -> dict[str, Any]:
        """Lets the module wait a short while at a time, and says in between what it waits for."""
        state = None if options.get("wrap_async") else {"spent": 0, "restarts": {}}
        while True:
            answer: dict[str, Any] = super()._execute_module(module_args={**self._task.args, "state": state}, **options)
            self.note_node_events(answer)
            if "state" not in answer:
                return answer
            state, problems = answer["state"], answer["problems"]
            first = min(problems)
            self.progress.waiting_for(f"{listed(sorted(problems))} to work. {first}: {problems[first][0]}")
