from __future__ import annotations

from typing import Any, ClassVar

from ..module_utils.cluster.module import ACCESS_ARGUMENTS
from ..module_utils.cluster.probe.settings import ProbeSettings
from ..module_utils.cluster.probe.verification import ARGUMENTS
from ..module_utils.cluster.rollout.state import Rollout
from ..module_utils.errors import Refusal
from ..module_utils.records import dump, load
from ..plugin_utils.fleet.probe_setup import probe_setup
from ..plugin_utils.playbook.stepped_action import SteppingAction


class ActionModule(SteppingAction):
    ARGUMENTS: ClassVar[dict[str, dict[str, Any]]] = {**ACCESS_ARGUMENTS, **ARGUMENTS}
    MODULE = "kube_probe"

    def work(self) -> dict[str, Any]:
        nodes, own = self.arguments["nodes"], self.arguments["node_settings"]
        if not nodes:
            raise Refusal("nodes is empty. Name the Nodes to probe.")
        general = self.settings(ProbeSettings)
        by_node = {node: load(ProbeSettings, own[node]) if node in own else general for node in nodes}
        setup = probe_setup(self.variables, self._templar, by_node)
        answer = self.see_through(dump(Rollout("verification", probe_setup=setup)), {})
        return {key: value for key, value in answer.items() if key not in ("state", "notices", "waiting", "invocation")}
