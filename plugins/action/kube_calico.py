from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from ..module_utils.cluster.snapshot import Cluster
from ..module_utils.linux.downloads import fetch
from ..module_utils.records import load
from ..module_utils.release.downloads import Mirrors
from ..plugin_utils.addons.executor import carry_out
from ..plugin_utils.bundle.way_out import way_out
from ..plugin_utils.inventory.site import SiteSettings
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.runtime.proxies import Proxies
from ..plugin_utils.windows.networks.calico import installation
from ..plugin_utils.windows.networks.own import read_manifest
from ..plugin_utils.windows.networks.settings import AddonSettings


class ActionModule(Action):
    NAMES_HOST = False

    def work(self) -> dict[str, Any]:
        settings = self.settings(AddonSettings)
        stages = installation.stages(load(Cluster, self.arguments["cluster"]), settings, self._manifest(settings))
        # Until the operator has run, the cluster does not know the kinds of the second stage.
        return carry_out(self, stages[:1] if self.check_mode else stages)

    def _manifest(self, settings: AddonSettings) -> list[dict[str, Any]]:
        mirrors, site = self.settings(Mirrors), self.settings(SiteSettings)
        download = installation.manifest_download(settings, mirrors)
        if site.kube_bundle:
            bundled = site.kube_bundle.file_for(download)
            bundled.verify()
            return read_manifest(Path(bundled.path).read_bytes(), bundled.path)
        authorities = [root.pem for root in site.kube_ca_certificates]
        with tempfile.TemporaryDirectory() as folder, way_out(mirrors, self.settings(Proxies), authorities):
            fetch(download, Path(folder, download.name), 0o600)
            return read_manifest(Path(folder, download.name).read_bytes(), download.path)
