from __future__ import annotations

from typing import Any

from ..module_utils.cluster.snapshot import Cluster
from ..module_utils.records import load
from ..plugin_utils.addons.calico_manifest import calico_manifest
from ..plugin_utils.addons.executor import carry_out
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.windows.networks.calico import installation
from ..plugin_utils.windows.networks.settings import AddonSettings


class ActionModule(Action):
    NAMES_HOST = False

    def work(self) -> dict[str, Any]:
        settings = self.settings(AddonSettings)
        cluster = load(Cluster, self.arguments["cluster"])
        stages = installation.stages(cluster, settings, calico_manifest(self, settings))
        # Until the operator has run, the cluster does not know the kinds of the second stage.
        return carry_out(self, stages[:1] if self.check_mode else stages)
