"""Reads the control plane's static pod manifests, which say where its certificates and data really are."""

from __future__ import annotations

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Iterable

from ...names import CONTROL_PLANE_COMPONENTS
from ...release.versions import Version, image_version
from .. import files, paths
from ..kubelet import scalar

STATIC_PODS = (*CONTROL_PLANE_COMPONENTS, "etcd")


@dataclass(frozen=True)
class Manifest:
    text: str

    @property
    def image(self) -> str:
        return scalar(self.text, "image")

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode(errors="surrogateescape")).hexdigest()

    @property
    def address(self) -> tuple[str, int]:
        """Of the API server."""
        return self.flag("advertise-address"), int(self.flag("secure-port") or 6443)

    def flag(self, name: str) -> str:
        """As on any command line, the last one counts."""
        values = re.findall(rf"^\s*- [\"']?--{re.escape(name)}=([^\s\"']+)", self.text, re.MULTILINE)
        return str(values[-1]) if values else ""


def manifest_path(component: str) -> Path:
    return paths.MANIFESTS / f"{component}.yaml"


def manifest(component: str) -> Manifest | None:
    text = files.read(manifest_path(component))
    return Manifest(text) if text else None


def component_versions() -> dict[str, Version | None]:
    found = {component: manifest(component) for component in CONTROL_PLANE_COMPONENTS}
    return {component: image_version(pod.image) for component, pod in found.items() if pod}


def digests(components: Iterable[str]) -> dict[str, str]:
    found = {component: manifest(component) for component in components}
    return {component: pod.digest for component, pod in found.items() if pod}
