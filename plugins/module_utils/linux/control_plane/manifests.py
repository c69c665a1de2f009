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
_NAMES_A_FILE = re.compile(r"(?<!log-)file$|(config|-key|-certificate|-authority)$")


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

    @property
    def data_dir(self) -> Path:
        """Of etcd."""
        return self._on_host(self.flag("data-dir") or str(paths.ETCD_DATA))

    @property
    def peers(self) -> list[str]:
        """Of etcd: the members that there were when it joined."""
        return [member.partition("=")[2] for member in self.flag("initial-cluster").split(",") if member]

    @property
    def certificates_folder(self) -> Path:
        """Of the API server."""
        return Path(self.flag("kubelet-client-certificate") or paths.PKI / "any").parent

    @property
    def encryption_configuration(self) -> Path | None:
        """Of the API server."""
        named = dict(self._paths()).get("encryption-provider-config")
        return self._on_host(named) if named else None

    @property
    def named_files(self) -> list[Path]:
        """Those of the host that its flags give it to read."""
        values = (value for flag, value in self._paths() if _NAMES_A_FILE.search(flag))
        # As in --tls-sni-cert-key=/a.crt,/a.key:example.com.
        return [self._on_host(path) for value in values for path in value.partition(":")[0].split(",")]

    def _paths(self) -> list[tuple[str, str]]:
        return re.findall(r"^\s*- [\"']?--([\w-]+)(?:=|[\"']?\s+- )[\"']?(/[^\s\"']+)", self.text, re.MULTILINE)

    def _on_host(self, path: str) -> Path:
        sources = {_field(item, "name"): _field(item, "path") for item in self._items("volumes")}
        mounts = {
            Path(_field(item, "mountPath")): Path(sources[_field(item, "name")], _field(item, "subPath"))
            for item in self._items("volumeMounts")
            if sources.get(_field(item, "name"))
        }
        inside = Path(path)
        point = next((each for each in (inside, *inside.parents) if each in mounts), None)
        return mounts[point] / inside.relative_to(point) if point else inside

    def _items(self, key: str) -> list[str]:
        """The text of each item in the lists of that name."""
        lists = re.findall(rf"^( *){key}:.*\n((?:(?:\1[ -].*| *#.*| *)(?:\n|\Z))+)", self.text, re.MULTILINE)
        return [item for dummy, text in lists for item in re.split(r"(?m)^ *- ", re.sub(r"(?m)^ *#.*", "", text))[1:]]

    def flag(self, name: str) -> str:
        """As on any command line, the last one counts."""
        values = re.findall(rf"^\s*- [\"']?--{re.escape(name)}=([^\s\"']+)", self.text, re.MULTILINE)
        return str(values[-1]) if values else ""


def _field(item: str, key: str) -> str:
    found = re.search(rf"\b{key}: *[\"']?([^\s\"',}}]+)", item)
    return found[1] if found else ""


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
