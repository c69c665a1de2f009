from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

from ..module_utils.cluster.admission.installation import Request
from ..module_utils.cluster.module import ACCESS_ARGUMENTS
from ..module_utils.cluster.snapshot import Cluster
from ..module_utils.errors import Refusal
from ..module_utils.records import dump, load
from ..plugin_utils.addons import admission, cluster_objects
from ..plugin_utils.addons.executor import carry_out
from ..plugin_utils.inventory.node_settings import NodeSettings
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.windows.networks.base import Rollout
from ..plugin_utils.windows.networks.settings import AddonSettings
from ..plugin_utils.windows.settings import WindowsOptions


class ActionModule(Action):
    NAMES_HOST = False

    def work(self) -> dict[str, Any]:
        cluster = load(Cluster, self.arguments["cluster"])
        if self.arguments["network_follows"] and cluster.lacks_network:
            return {"changed": False, "objects": [], "exempted": {}}
        settings = self.settings_on(self._settings_host, AddonSettings)
        mode = self.settings_on(self._settings_host, admission.AdmissionSettings).kube_windows_admission
        stages = self._stages(cluster, settings)
        taints = self._taints()
        for daemonset in cluster_objects.strays(cluster, taints[0] if taints else None):
            self.warn(
                f"DaemonSet {daemonset} selects no system, and no taint keeps it off Windows nodes, so its pods would "
                "land there and fail. Give it the nodeSelector kubernetes.io/os: linux."
            )
        # First, so that the namespaces of the add-ons are exempt when those arrive.
        definitions = [item for stage in stages for item in stage.definitions]
        joining, is_join = self.arguments["nodes"], self.arguments["is_join"]
        storage = self.arguments["storage_folders"]
        guarded = self._guard(
            admission.request(
                cluster, mode, definitions, joining, is_join=is_join, node_taints=taints, storage_folders=storage
            )
        )
        if guarded.get("failed"):
            return guarded
        applied = carry_out(self, stages)
        return applied | {
            "changed": guarded["changed"] or applied["changed"],
            "objects": guarded["objects"] + applied["objects"],
            "diff": guarded["diff"] + applied["diff"],
            "exempted": guarded["exempted"],
        }

    @property
    def _settings_host(self) -> str:
        return str(self.arguments["settings_of"] or self.variables["inventory_hostname"])

    def _stages(self, cluster: Cluster, settings: AddonSettings) -> list[Rollout]:
        plan = partial(
            cluster_objects.stages,
            cluster,
            settings,
            self.arguments["builds"],
            # No host can be passed over: the service accounts that only it lists would lose their gMSA.
            options={host: self.settings_on(host, WindowsOptions) for host in self._hosts},
            try_pods=self.arguments["try_pods"],
        )
        stages = plan()
        # Check mode can compare the objects of a kind only where the cluster knows that kind.
        lacks_kinds = self.check_mode and stages[0].awaited and carry_out(self, stages[:1])["changed"]
        return plan(is_trial=True) if lacks_kinds else stages

    @property
    def _hosts(self) -> list[str]:
        return list(self.arguments["options_of"] or [self._settings_host])

    def _taints(self) -> list[list[str] | None]:
        taints = []
        for host in self._hosts:
            # A host whose variables cannot be read is refused when it is looked at, and must not stop the others.
            with suppress(Refusal):
                taints.append(self.settings_on(host, NodeSettings).node_taints)
        return taints

    def _guard(self, request: Request) -> dict[str, Any]:
        access = {name: self.arguments[name] for name in ACCESS_ARGUMENTS}
        answer = self.execute("kube_admission_policy", dump(request) | access)
        for notice in answer.get("notices", []):
            self.warn(notice)
        return answer
