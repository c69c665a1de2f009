# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any, ClassVar

from ..module_utils.linux.facts import Host
from ..module_utils.records import dump, load
from ..plugin_utils.fleet.plan import Situation, plan
from ..plugin_utils.linux.action import LinuxAction


class ActionModule(LinuxAction):
    ARGUMENTS: ClassVar[dict[str, dict[str, Any]]] = {
        "fleet": {"type": "dict", "required": True},
        "hosts": {"type": "dict", "required": True},
        "cluster": {"type": "dict"},
    }
    NAMES_HOST = False
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        fleet, site = self.arguments["fleet"], self.site(self.arguments["cluster"])
        situation = Situation(
            control_plane=fleet["control_plane"],
            workers=[*fleet["linux_workers"], *fleet["windows"]],
            selected=fleet["selected"],
            hosts={name: load(Host, host) for name, host in self.arguments["hosts"].items()},
            settings=site.control_plane,
            version=site.settings.kube_version,
            cluster=site.cluster,
            sets_node_mask="node-cidr-mask-size" in str(site.extra("ClusterConfiguration")),
            check_mode=self.check_mode,
            has_kubeconfig=any(way["kubeconfig"] for way in fleet["access"]),
        )
        decided = plan(situation)
        if decided.unlisted:
            self.warn(
                f"The inventory has no host for these nodes, which are left alone: {', '.join(decided.unlisted)}."
            )
        return {"changed": False, **dump(decided)}
