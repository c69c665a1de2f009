from __future__ import annotations

import re
from collections.abc import Collection
from typing import Any

from ..module_utils.cluster.rollout.removal import RemovalSettings
from ..module_utils.cluster.rollout.settings import RolloutSettings
from ..module_utils.errors import Refusal, refuse_if_any
from ..module_utils.records import dump, load
from ..plugin_utils.fleet.fleet import Fleet
from ..plugin_utils.fleet.host import DRAIN, Host, PlanStep
from ..plugin_utils.fleet.variables import fleet_in
from ..plugin_utils.inventory.groups import Inventory
from ..plugin_utils.playbook.quiet_action import QuietAction, failure_of
from ..plugin_utils.record.events import planned
from ..plugin_utils.removal import dependents, mix_ups, selection

# Where the role registers what the hosts that leave have said, and those that stay.
_ANSWERS = ("kube_host", "removal_linux", "removal_windows")


class ActionModule(QuietAction):
    NAMES_HOST = False
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        steps = {"hosts": self._check_hosts, "volumes": self._check_volumes}
        return {"changed": False, **steps.get(self.arguments["step"], self._choose)()}

    def _choose(self) -> dict[str, Any]:
        inventory, named = load(Inventory, self.variables["kube_fleet"]), self.settings(RemovalSettings).node
        if self.arguments["step"] == "remove":
            choice = selection.for_removal(inventory, named)
        else:
            own = (self.settings_on(host, RemovalSettings) for host in inventory.selected)
            alone = all(settings.kube_reset_without_cluster for settings in own)
            choice = selection.for_reset(inventory, named if "node" in self.variables else None, alone)
        # No host ever leaves a group, so each removal of one command needs its own.
        earlier = [name for name in self.variables["groups"] if re.match("kube_leaving_[0-9]", name)]
        return {**dump(choice), "group": f"kube_leaving_{len(earlier) + 1}"}

    def _check_hosts(self) -> dict[str, Any]:
        choice, present = load(selection.Choice, self.arguments["choice"]), set(self.variables["ansible_play_hosts"])
        if missing := [host for host in choice.hosts if host not in present]:
            raise Refusal(
                f"{', '.join(missing)}: failed or could not be reached, as shown above, so nothing was changed. "
                "Mend that and run again. For a host that is dead, set reset_nodes=false, and it is not contacted."
            )
        # An earlier playbook of the same command may have left an answer of a host that is now taken for dead.
        fleet = self._fleet([host for host in choice.hosts if not self.settings_on(host, RemovalSettings).reset_nodes])
        problems: list[str] = []
        leavers = [mix_ups.Leaver.of(fleet, name) for name in choice.hosts]
        if fleet.cluster and not choice.takes_down:
            refuse_if_any(mix_ups.in_a_cluster(leavers, fleet))
            servers = {host.identity.node_name: host.identity.api_server for host in fleet.hosts.values()}
            problems += dependents.problems(leavers, fleet.cluster, servers)
            problems += dependents.lost_access(choice.hosts, fleet.inventory, self.variables["kube_access"]["host"])
            for warning in dependents.warnings(leavers, fleet.cluster, servers):
                self.warn(warning)
        else:
            refuse_if_any(mix_ups.in_a_take_down(leavers, fleet, without_cluster=choice.without_cluster))
        nodes = {
            leaver.name: {
                "host": leaver.name,
                "node_name": leaver.node_name,
                "contacted": leaver.name in fleet.hosts,
                "joined": leaver.name in fleet.hosts and fleet.hosts[leaver.name].joined,
            }
            for leaver in leavers
        }
        question = choice.question([leaver.title for leaver in leavers], fleet.inventory)
        drain, reset = PlanStep("take it out of the cluster", DRAIN), PlanStep("reset the host")
        steps = {name: [drain if fleet.node_of(name) and not choice.takes_down else reset] for name in choice.hosts}
        self.announce(planned(fleet, steps))
        return {"nodes": nodes, "question": question, "problems": problems}

    def _check_volumes(self) -> dict[str, Any]:
        """A cluster is often reset because it is broken, so it need not answer."""
        fleet, access = self._fleet(), self.variables["kube_access"]
        consent = {
            node: self.settings_on(host, RolloutSettings).kube_abandon_local_volumes
            for host in fleet.inventory.hosts
            if (node := fleet.node_name(host))
        }
        arguments = {
            "abandon": self.settings_like("localhost", RolloutSettings).kube_abandon_local_volumes,
            "by_node": consent,
            "kubeconfig": access["kubeconfig"] or "/etc/kubernetes/admin.conf",
            "api_timeout": 10,
        }
        causes = self.variables["kube_access_problems"]
        try:
            answer = self.ask("kube_volume_check", arguments) if access["reached"] else {"msg": " ".join(causes)}
        except Refusal as refusal:
            answer = {"msg": str(refusal)}
        if "losses" not in answer:
            unknown = "The cluster cannot be read, so it is not known whether the nodes hold volumes."
            return {"log_lines": [f"{unknown} Any that they hold are lost. {failure_of(answer)}"]}
        self.say(*answer["losses"])
        refuse_if_any(answer["problems"])
        return {}

    def _fleet(self, dead: Collection[str] = ()) -> Fleet:
        written = {name: self.variables["hostvars"].raw_get(name) for name in self.variables["ansible_play_hosts"]}
        answers = ((name, given.get(key, {})) for name, given in written.items() for key in _ANSWERS)
        hosts = {name: load(Host, answer) for name, answer in answers if "identity" in answer and name not in dead}
        return fleet_in(self.variables, hosts)
