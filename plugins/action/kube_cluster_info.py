from __future__ import annotations

from typing import Any

from ..plugin_utils.fleet.cluster_action import ClusterAction
from ..plugin_utils.status.settings import StatusSettings


class ActionModule(ClusterAction):
    def work(self) -> dict[str, Any]:
        given = dict(self._task.args)
        if self.arguments["for_status"]:
            return self.attempt(given, self.settings(StatusSettings).kube_status_timeout, for_status=True)
        return self.attempt(given) if self.arguments["attempt"] else self.read(given)
