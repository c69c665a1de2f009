from __future__ import annotations

from dataclasses import replace
from typing import Any

from ..module_utils.cluster.probe.settings import ProbeSettings
from ..module_utils.records import dump
from ..module_utils.release.downloads import Mirrors
from ..plugin_utils.bundle.contents import BundleSettings, Contents, along_the_route, linux_contents, windows_contents
from ..plugin_utils.kubelet.settings import KubeletSettings
from ..plugin_utils.linux.settings import ControlPlaneSettings, LinuxSettings
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.windows.networks.settings import AddonSettings
from ..plugin_utils.windows.settings import WindowsSettings


class ActionModule(Action):
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        # The bundle that the inventory names is the one to be written, so it is not read.
        self.arguments["kube_bundle"] = ""
        probe = self.settings(ProbeSettings).probe_image()
        found = [each for system in self.arguments["systems"] for each in self._for_a_node(system)]
        found = [replace(each, images=[*each.images, probe, *self._approver(each.system)]) for each in found]
        return {"changed": False, "contents": dump(found)}

    def _approver(self, system: str) -> list[str]:
        """It runs on the control plane, for whichever hosts have the setting."""
        if system != "linux":
            return []
        variables, fleet = self.variables, self.variables.get("kube_fleet", {})
        others = fleet.get("selected", []) if variables["inventory_hostname"] in fleet.get("control_plane", ()) else []
        own = self.settings(KubeletSettings)
        every = [own, *(self.settings_on(host, KubeletSettings) for host in others)]
        image = own.approver_image(self.settings(ControlPlaneSettings).github_image_repo)
        return [image] * any(each.kubelet_rotate_server_certificates for each in every)

    def _for_a_node(self, system: str) -> list[Contents]:
        if system == "windows":
            return list(map(windows_contents, along_the_route(self.settings(WindowsSettings))))
        others = (
            self.settings(ControlPlaneSettings),
            self.settings(Mirrors),
            self.settings(BundleSettings),
            self.settings(AddonSettings),
        )
        return [linux_contents(given, *others) for given in along_the_route(self.settings(LinuxSettings))]
