from __future__ import annotations

from typing import Any

from ..module_utils.release import skew_check
from ..plugin_utils.playbook.action import Action


class ActionModule(Action):
    NAMES_HOST = False
    _supports_async = True

    def work(self) -> dict[str, Any]:
        # An async task must return a job, which only a module on the host can be.
        is_async = bool(self._task.async_val)
        if self.arguments["apiservers"] and not is_async:
            return skew_check.check(self.arguments)
        return self.execute("kube_skew_check", self._task.args, wrap_async=is_async)
