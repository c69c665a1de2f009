from __future__ import annotations

from typing import Any

from ..plugin_utils.fleet.cluster_action import ClusterAction
from ..plugin_utils.status.settings import StatusSettings


class ActionModule(ClusterAction):
    def work(self) -> dict[str, Any]:
        found = self.attempt({**self._task.args, "api_timeout": 0}, self.settings(StatusSettings).kube_status_timeout)
        cluster = {**found["cluster"], "nodes": {}} if "cluster" in found else {}
        return {"changed": False, "reached": "reached" in found, "cluster": cluster, "problem": found.get("msg", "")}
