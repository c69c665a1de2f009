from __future__ import annotations

from typing import Any

from ..module_utils.cluster.probe.settings import ProbeSettings
from ..module_utils.cluster.rollout.state import Rollout
from ..module_utils.errors import Refusal
from ..module_utils.records import dump, load
from ..module_utils.wording import listed
from ..plugin_utils.fleet.fleet import Fleet
from ..plugin_utils.fleet.maintenance import left_alone
from ..plugin_utils.fleet.probe_setup import probe_setup
from ..plugin_utils.fleet.variables import fleet_in
from ..plugin_utils.playbook.stepped_action import SteppingAction


class ActionModule(SteppingAction):
    MODULE = "kube_probe"

    def work(self) -> dict[str, Any]:
        if self.arguments["hosts"] is not None:
            return self._verify(fleet_in(self.variables), self.arguments["hosts"])
        nodes, own = self.arguments["nodes"], self.arguments["node_settings"]
        if not nodes:
            raise Refusal("nodes is empty. Name the Nodes to probe.")
        general = self.settings(ProbeSettings)
        return self._probe({node: load(ProbeSettings, own[node]) if node in own else general for node in nodes})

    def _probe(self, by_node: dict[str, ProbeSettings]) -> dict[str, Any]:
        self._task.args["nodes"] = list(by_node)
        setup = probe_setup(self.variables, lambda host: self.settings_like(host, ProbeSettings), by_node)
        answer = self.see_through(dump(Rollout("verification", probe_setup=setup)), {})
        return {key: value for key, value in answer.items() if key not in ("state", "notices", "waiting", "invocation")}

    def _verify(self, fleet: Fleet, hosts: list[str]) -> dict[str, Any]:
        away = left_alone(fleet)
        if away:
            self.warn(f"In maintenance, and not probed unless --limit names them: {listed(away)}.")
        node_names = {host: fleet.node_name(host) for host in hosts if host in fleet.matches and host not in away}
        by_node = {node: self.settings_on(host, ProbeSettings) for host, node in node_names.items() if node}
        if fleet.cluster and not fleet.inventory.hosts:
            in_service = [name for name, node in fleet.cluster.nodes.items() if not node.in_maintenance]
            by_node = dict.fromkeys(in_service, self.settings(ProbeSettings))
        result: dict[str, Any] = self._probe(by_node) if by_node else {"changed": False}
        failures = result.get("failures", {})
        by_host = {
            host: failures.get(node) if node else f"{host}: {fleet.why_no_node(host)}"
            for host, node in node_names.items()
        }
        # Without an inventory, localhost answers for every node.
        by_host = by_host if fleet.inventory.hosts else dict.fromkeys(hosts, " ".join(failures.values()))
        host_failures = {host: failure for host, failure in by_host.items() if failure}
        return {**result, "log_lines": result.get("lines", []), "host_failures": host_failures}
