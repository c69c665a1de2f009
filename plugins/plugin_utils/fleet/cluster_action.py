"""The one reading of a cluster, for the action plugins that give it."""

from __future__ import annotations

import time
from typing import Any

from ...module_utils.cluster.survey import Survey
from ...module_utils.errors import Refusal
from ...module_utils.records import dump, load
from ..playbook.quiet_action import QuietAction, Unanswered, brief, failure_of
from ..windows.networks.choice import NETWORKS
from .cluster import cluster_from

_READS = {"network_reads": {name: dump(network.reads) for name, network in NETWORKS.items()}}


class ClusterAction(QuietAction):
    def read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        answer = self.execute("kube_cluster_info", arguments | _READS)
        return answer if answer.get("failed") else _snapshot(answer)

    def attempt(self, arguments: dict[str, Any], seconds: float | None) -> dict[str, Any]:
        """Never fails. Without a `cluster`, `msg` says why."""
        reached = {}
        try:
            answer = self.ask("kube_cluster_info", arguments | _READS, seconds)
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
