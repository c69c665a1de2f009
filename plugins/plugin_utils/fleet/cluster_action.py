"""The one reading of a cluster, for the action plugins that give it."""

from __future__ import annotations

import json
import time
from typing import Any

from ...module_utils.cluster.module import ACCESS_ARGUMENTS
from ...module_utils.cluster.survey import Survey
from ...module_utils.errors import Refusal
from ...module_utils.records import dump, load
from ..cluster_settings.planning import planned
from ..linux.site import read_site
from ..playbook.quiet_action import QuietAction, failure_of
from ..windows.networks.choice import NETWORKS
from .cluster import cluster_from

_READS = {"network_reads": {name: dump(network.reads) for name, network in NETWORKS.items()}}


class ClusterAction(QuietAction):
    def read(self, arguments: dict[str, Any]) -> dict[str, Any]:
        answer = self.execute("kube_cluster_info", arguments | _READS)
        return answer if answer.get("failed") else self._snapshot(answer, arguments)

    def attempt(
        self, arguments: dict[str, Any], seconds: float | None = None, for_status: bool = False
    ) -> dict[str, Any]:
        """Never fails. Without a `cluster`, `msg` says why."""
        reached, module, request = {}, "kube_cluster_info", arguments | _READS
        if for_status:
            access = {name: value for name, value in arguments.items() if name in ACCESS_ARGUMENTS}
            module, request = "kube_status", access | {"request": json.dumps(_READS)}
        try:
            answer = self.ask(module, request, seconds)
            reached = {} if answer.get("api_unavailable", answer.get("failed")) else {"reached": True}
            if answer.get("failed"):
                raise Refusal(failure_of(answer))
            return {**self._snapshot(answer, arguments), **reached, "seen": answer.get("seen")}
        except Refusal as refusal:
            return {"changed": False, "msg": self.trouble(refusal), **reached}

    def _snapshot(self, answer: dict[str, Any], arguments: dict[str, Any]) -> dict[str, Any]:
        cluster = cluster_from(load(Survey, answer["survey"]), answer["time"] - time.time(), answer["time"])
        sites = {
            name: read_site(*self.view_on(name), None, names_host=False) for name in arguments.get("settings_of") or ()
        }
        listed = self.variables.get("kube_fleet", {})
        hosts = {name for role in ("control_plane", "linux_workers", "windows") for name in listed.get(role, ())}
        is_whole = hosts.issubset(listed.get("selected", ()))
        return {"changed": False, "cluster": dump(planned(cluster, sites, is_whole=is_whole))}
