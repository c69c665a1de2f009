"""The manifest of Calico's operator, which the controller downloads or takes from a bundle."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Any

from ...module_utils.linux.downloads import fetch
from ...module_utils.release.downloads import Mirrors
from ..bundle.way_out import way_out
from ..inventory.site import SiteSettings
from ..playbook.action import Action
from ..runtime.proxies import Proxies
from ..windows.networks.calico import installation
from ..windows.networks.own import read_manifest
from ..windows.networks.settings import AddonSettings


def calico_manifest(action: Action, settings: AddonSettings) -> list[dict[str, Any]]:
    mirrors, site = action.settings(Mirrors), action.settings(SiteSettings)
    download = installation.manifest_download(settings, mirrors)
    if site.kube_bundle:
        bundled = site.kube_bundle.file_for(download)
        bundled.verify()
        return read_manifest(Path(bundled.path).read_bytes(), bundled.path)
    authorities = [root.pem for root in site.kube_ca_certificates]
    with tempfile.TemporaryDirectory() as folder, way_out(mirrors, action.settings(Proxies), authorities):
        fetch(download, Path(folder, download.name), 0o600)
        return read_manifest(Path(folder, download.name).read_bytes(), download.path)
