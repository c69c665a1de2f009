from __future__ import annotations

import time
from typing import Any

from ..module_utils.cluster.module import ACCESS_ARGUMENTS
from ..module_utils.cluster.survey import Survey
from ..module_utils.records import dump, load
from ..plugin_utils.fleet.cluster import cluster_from
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.windows.networks.choice import NETWORKS


class ActionModule(Action):
    ARGUMENTS = ACCESS_ARGUMENTS

    def work(self) -> dict[str, Any]:
        reads = {name: dump(network.reads) for name, network in NETWORKS.items()}
        answer = self.execute("kube_cluster_info", {**self._task.args, "network_reads": reads})
        if answer.get("failed"):
            return answer
        cluster = cluster_from(load(Survey, answer["survey"]), answer["time"] - time.time(), answer["time"])
        return {"changed": False, "cluster": dump(cluster)}
