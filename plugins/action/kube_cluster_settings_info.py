from __future__ import annotations

import time
from typing import Any

from ..module_utils.cluster.survey import Survey
from ..module_utils.errors import Refusal
from ..module_utils.records import dump, load
from ..plugin_utils.fleet.cluster import cluster_from
from ..plugin_utils.playbook.quiet_action import QuietAction, brief, failure_of
from ..plugin_utils.status.settings import StatusSettings
from ..plugin_utils.windows.networks.choice import NETWORKS


class ActionModule(QuietAction):
    ARGUMENTS = {"kubeconfig": {"type": "path"}}

    def work(self) -> dict[str, Any]:
        seconds = self.settings(StatusSettings).kube_status_timeout
        reads = {name: dump(network.reads) for name, network in NETWORKS.items()}
        result: dict[str, Any] = {"changed": False, "reached": False, "cluster": {}, "problem": ""}
        try:
            answer = self.ask("kube_cluster_settings_info", {**self._task.args, "network_reads": reads}, seconds)
            result["reached"] = bool(answer.get("reached"))
            if answer.get("failed"):
                raise Refusal(failure_of(answer))
            cluster = cluster_from(load(Survey, answer["survey"]), answer["time"] - time.time(), answer["time"])
        except Refusal as refusal:
            return {**result, "problem": f"{self.host_name}: {brief(refusal)}"}
        return {**result, "cluster": dump(cluster)}
