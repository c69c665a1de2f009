from __future__ import annotations

import json
from typing import Any

from ..module_utils.cluster.module import ACCESS_ARGUMENTS
from ..module_utils.cluster.rollout.settings import RolloutSettings
from ..module_utils.cluster.snapshot import PROXY_CONFIGURATION, Cluster
from ..module_utils.errors import Refusal, refuse_if_any
from ..module_utils.records import load
from ..plugin_utils.addons.calico_manifest import calico_manifest
from ..plugin_utils.addons.executor import carry_out
from ..plugin_utils.addons.images import CALICO
from ..plugin_utils.cluster_settings import changes
from ..plugin_utils.cluster_settings.planning import calico_settings
from ..plugin_utils.fleet.cluster_action import ClusterAction
from ..plugin_utils.windows.networks.calico import installation


class ActionModule(ClusterAction):
    NAMES_HOST = False

    def work(self) -> dict[str, Any]:
        if self.check_mode or not self.arguments["kinds"]:
            return {"changed": False}
        self.arguments["timeout"] = self.settings(RolloutSettings).kube_gate_timeout
        answer = self.read({**self._access, "settings_of": self.variables["kube_fleet"]["control_plane"]})
        if answer.get("failed"):
            return answer
        cluster = load(Cluster, answer["cluster"])
        if self.arguments["undo"]:
            return {"changed": self._send(changes.undo(load(Cluster, self.variables["kube_cluster"]), cluster))}
        refuse_if_any(cluster.setting_problems)
        due = [kind for kind in self.arguments["kinds"] if changes.is_due(cluster, kind)]
        is_ahead = False
        if self.arguments["before_upgrade"] and PROXY_CONFIGURATION in due:
            due.remove(PROXY_CONFIGURATION)
            is_ahead = self._send(changes.dropped_gates(cluster))
        for kind in due:
            self._change(cluster, kind)
        return {"changed": is_ahead or bool(due)}

    @property
    def _access(self) -> dict[str, Any]:
        return {name: self.arguments[name] for name in ACCESS_ARGUMENTS}

    def _change(self, cluster: Cluster, kind: str) -> None:
        change = changes.change(cluster, kind)
        if kind == CALICO and changes.differs(cluster, kind):
            settings = calico_settings(cluster.planned[CALICO].document)
            stages = installation.change_stages(settings, calico_manifest(self, settings))
            self._send(changes.Change(change.opening))
            _succeeded(carry_out(self, stages))
        self._send(change)

    def _send(self, change: changes.Change) -> bool:
        request = json.dumps({"steps": [*change.opening, *change.steps], "on_failure": change.on_failure})
        arguments = {**self._access, "timeout": self.arguments["timeout"], "request": request}
        answer = _succeeded(self.execute("kube_settings", arguments))
        for notice in answer["notices"]:
            self.warn(notice)
        return bool(answer["changed"])


def _succeeded(answer: dict[str, Any]) -> dict[str, Any]:
    if answer.get("failed"):
        raise Refusal(str(answer.get("msg")))
    return answer
