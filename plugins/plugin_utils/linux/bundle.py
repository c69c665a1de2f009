"""Brings a bundle's files to a Linux host, which then reads them as if they were its mirror."""

from __future__ import annotations

import dataclasses
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...module_utils.linux.facts import BINARY, JOIN, Host
from ...module_utils.linux.packages.programs import NAMES
from ...module_utils.linux.runtime_programs import releases
from ...module_utils.linux.site import Site
from ...module_utils.records import load
from ...module_utils.release.downloads import Download, Mirrors
from ..bundle.folder import Bundle, BundledFile
from ..inventory.site import SiteSettings
from ..inventory.variables import host_settings
from .action import LinuxAction


def downloads_for(site: Site, host: Host) -> list[Download]:
    """All that the host may ask its mirrors for. A bundle holds no packages."""
    target, joins = host.target_version, host.step == JOIN
    if target is None:
        return []
    kubeadms = [site.joining_kubeadm(target)] if joins else host.route
    programs = dict.fromkeys([*((name, target) for name in NAMES), *(("kubeadm", hop) for hop in kubeadms)])
    wanted = [site.mirrors.kubernetes(version, "linux", host.architecture, name) for name, version in programs]
    runtime = releases(site.settings, site.mirrors, host.architecture, tuple(host.glibc)) if joins else []
    return [*(wanted if host.method == BINARY else []), *(release.download for release in runtime)]


class DownloadingAction(LinuxAction):
    def carry_out(self, arguments: Mapping[str, Any], site: Site) -> dict[str, Any]:
        bundle = self.bundle
        if not bundle:
            return super().carry_out(arguments, site)
        files = {item.path: bundle.file_for(item) for item in downloads_for(site, load(Host, arguments["host"]))}
        with self.supplied(site, files, bundle.image_archives("linux"), dry_run=self.check_mode) as supplied:
            return super().carry_out(arguments, supplied)

    @property
    def bundle(self) -> Bundle | None:
        return host_settings(SiteSettings, self.variables, self._templar).kube_bundle

    @contextmanager
    def supplied(
        self, site: Site, files: Mapping[str, BundledFile], images: Sequence[BundledFile] = (), *, dry_run: bool = False
    ) -> Iterator[Site]:
        """The site whose mirror is a temporary folder on the host, with `files` at their paths."""
        checksums = {path: file.sha256 for path, file in files.items()}
        archives = {f"images/{Path(file.path).name}": file for file in images}
        for file in (*files.values(), *images):
            file.verify()
        folder = self._make_tmp_path().rstrip("/")
        try:
            for path, file in {} if dry_run else {**files, **archives}.items():
                self._low_level_execute_command(
                    f"mkdir -p {shlex.quote(str(Path(folder, path).parent))}", sudoable=False
                )
                self._transfer_file(file.path, f"{folder}/{path}")
            mirrors = Mirrors(f"file://{folder}", f"file://{folder}", checksums)
            yield dataclasses.replace(site, mirrors=mirrors, image_archives=[f"{folder}/{path}" for path in archives])
        finally:
            self._remove_tmp_path(folder, force=True)
