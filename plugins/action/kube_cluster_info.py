from __future__ import annotations

import time
from typing import Any

from ..module_utils.cluster.survey import Survey
from ..module_utils.errors import Refusal
from ..module_utils.records import dump, load
from ..plugin_utils.fleet.cluster import cluster_from
from ..plugin_utils.playbook.quiet_action import QuietAction, Unanswered, brief, failure_of
from ..plugin_utils.windows.networks.choice import NETWORKS


class ActionModule(QuietAction):
    def work(self) -> dict[str, Any]:
        reads = {name: dump(network.reads) for name, network in NETWORKS.items()}
        arguments = {**self._task.args, "network_reads": reads}
        if not self.arguments["attempt"]:
            answer = self.execute("kube_cluster_info", arguments)
            return answer if answer.get("failed") else _snapshot(answer)
        reached = {}
        try:
            answer = self.ask("kube_cluster_info", arguments, self.arguments["answer_within"])
            reached = {} if answer.get("api_unavailable", answer.get("failed")) else {"reached": True}
            if answer.get("failed"):
                raise Refusal(failure_of(answer))
            return {**_snapshot(answer), **reached}
        except Refusal as refusal:
            lead = "Ansible cannot reach " if isinstance(refusal, Unanswered) else ""
            return {"changed": False, "msg": f"{lead}{self.host_name}: {brief(refusal)}", **reached}


def _snapshot(answer: dict[str, Any]) -> dict[str, Any]:
    cluster = cluster_from(load(Survey, answer["survey"]), answer["time"] - time.time(), answer["time"])
    return {"changed": False, "cluster": dump(cluster)}
