from __future__ import annotations

from typing import Any

from ..plugin_utils.fleet.cluster_action import ClusterAction


class ActionModule(ClusterAction):
    def work(self) -> dict[str, Any]:
        given = dict(self._task.args)
        return self.attempt(given, self.arguments["answer_within"]) if self.arguments["attempt"] else self.read(given)
