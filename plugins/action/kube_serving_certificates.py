from __future__ import annotations

from typing import Any

from ..module_utils.cluster.rollout.settings import RolloutSettings
from ..module_utils.errors import refuse_if_any
from ..module_utils.records import load
from ..plugin_utils.fleet.host import Host
from ..plugin_utils.fleet.variables import fleet_in
from ..plugin_utils.identity.names import own_names
from ..plugin_utils.identity.serving import serving_plan
from ..plugin_utils.playbook.action import Action


class ActionModule(Action):
    NAMES_HOST = False

    def work(self) -> dict[str, Any]:
        timeout = self.settings(RolloutSettings).kube_gate_timeout
        request = self._admission() if self.arguments["step"] == "admit" else {}
        answer = self.execute("kube_serving_certificates", {**self.arguments, "timeout": timeout, **request})
        for notice in answer.pop("notices", ()):
            self.warn(notice)
        return answer

    def _admission(self) -> dict[str, Any]:
        """From the newest looks: a Windows host may know its address only once there is a cluster."""
        variables = self.variables
        names = set(variables["kube_fleet"]["selected"]).difference(variables["fleet_plan"]["problems"])
        looks = {name: variables["hostvars"][name].get("kube_host", {}) for name in sorted(names)}
        fleet = fleet_in(variables, {name: load(Host, look) for name, look in looks.items() if "node_name" in look})
        refuse_if_any(own_names(fleet).problems)
        plan = serving_plan(fleet, variables["kube_job"])
        admission = {"image": plan.image, "names": plan.names, "dropped": plan.in_the_way} if plan.opens else {}
        return {**admission, "withdraws_proof": plan.withdraws_proof}
