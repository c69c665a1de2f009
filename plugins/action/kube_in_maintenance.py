from __future__ import annotations

from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.records import dump
from ..module_utils.wording import listed
from ..plugin_utils.fleet.host import CLUSTER, JOIN
from ..plugin_utils.fleet.maintenance import left_alone
from ..plugin_utils.fleet.variables import fleet_in
from ..plugin_utils.playbook.action import Action


class ActionModule(Action):
    NAMES_HOST = False
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        fleet, in_play = fleet_in(self.variables), self.variables["ansible_play_hosts"]
        away = [name for name in left_alone(fleet) if name in in_play]
        may_rejoin = away if self.arguments["job"] in (CLUSTER, JOIN) else []
        if self.arguments["step"] == "find":
            return {"changed": False, "may_rejoin": may_rejoin}
        looks = {name: self.variables["hostvars"][name]["kube_host"] for name in may_rejoin}
        bare = {name for name, look in looks.items() if look.get("needs_join") and not look.get("joined")}
        away = [name for name in away if name not in bare]
        remedy = f"To work on one all the same, name it, as in --limit {away[0]}." if away else ""
        if len(away) == len(in_play):
            raise Refusal(f"{listed(away)}: in maintenance, and no other host is selected. {remedy}")
        if away:
            self.warn(f"In maintenance, and left alone: {listed(away)}. {remedy}")
        # A run must not lose its way to the cluster in the middle of a wave, because a technician cuts the power.
        unsafe = [
            name for name in fleet.inventory.control_plane if (node := fleet.node_of(name)) and node.in_maintenance
        ]
        access = sorted(fleet.inventory.access, key=lambda way: way.host in unsafe)
        return {
            "changed": False,
            "fleet": {
                "selected": [name for name in fleet.inventory.selected if name not in away],
                "access": dump(access),
            },
            "has_a_better_way": self.variables["kube_access"]["host"] in unsafe and access[0].host not in unsafe,
        }
