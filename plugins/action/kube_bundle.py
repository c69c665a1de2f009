from __future__ import annotations

from pathlib import Path
from typing import Any

from ..module_utils.errors import Refusal
from ..module_utils.records import load
from ..module_utils.release.downloads import Mirrors, without_credentials
from ..plugin_utils.bundle.contents import Contents
from ..plugin_utils.bundle.way_out import way_out
from ..plugin_utils.bundle.writer import Writer
from ..plugin_utils.inventory.site import SiteSettings
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.runtime.proxies import Proxies


class ActionModule(Action):
    NAMES_HOST = False
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        # The bundle that the inventory names is the one to be written, so it is not read.
        self.arguments["kube_bundle"] = ""
        if not self.arguments["contents"]:
            raise Refusal("contents is empty. Give it what kube_bundle_info returned.")
        mirrors, roots = self.settings(Mirrors), self.settings(SiteSettings).kube_ca_certificates
        writer = Writer(Path(self.arguments["dest"]).absolute(), mirrors, self.check_mode)
        with way_out(mirrors, self.settings(Proxies), [root.pem for root in roots]):
            try:
                manifest = writer.write([load(Contents, each) for each in self.arguments["contents"]])
            except Refusal as refusal:
                raise Refusal(map(without_credentials, refusal.problems)) from None
        for warning in writer.warnings:
            self.warn(warning)
        result = {
            "changed": bool(writer.changes),
            "changes": writer.changes,
            "dest": str(writer.folder),
            "files": manifest.files,
            "images": manifest.images,
            "kube_versions": manifest.kube_versions,
        }
        return {**result, "diff": {"prepared": "\n".join(writer.changes)}} if self._task.diff else result
