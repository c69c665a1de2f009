from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..module_utils.cluster.probe.settings import ProbeSettings
from ..module_utils.records import dump
from ..module_utils.release.downloads import Mirrors
from ..plugin_utils.bundle.contents import BundleSettings, Contents, linux_contents, windows_contents
from ..plugin_utils.linux.settings import ControlPlaneSettings, LinuxSettings
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.windows.networks.settings import AddonSettings
from ..plugin_utils.windows.settings import WindowsSettings


class ActionModule(Action):
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        # The bundle that the inventory names is the one to be written, so it is not read.
        self.arguments["kube_bundle"] = ""
        return {"changed": False, "contents": [dump(self._contents(system)) for system in self.arguments["systems"]]}

    def _contents(self, system: str) -> Contents:
        contents = self._for_a_node(system)
        return replace(contents, images=[*contents.images, self.settings(ProbeSettings).probe_image()])

    def _for_a_node(self, system: str) -> Contents:
        if system == "windows":
            return windows_contents(self.settings(WindowsSettings))
        return linux_contents(
            self.settings(LinuxSettings),
            self.settings(ControlPlaneSettings),
            self.settings(Mirrors),
            self.settings(BundleSettings),
            self.settings(AddonSettings),
        )
