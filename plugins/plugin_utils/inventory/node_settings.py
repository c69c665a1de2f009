"""The variables that Linux and Windows nodes share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...module_utils import settings
from ...module_utils.node import registration
from ...module_utils.release.versions import Version
from ...module_utils.settings import setting
from ..kubelet.settings import KubeletSettings

_NONE: bool | list[str] = False


def _all_or_some(value: Any) -> bool | list[str]:
    try:
        return settings.switch(value)
    except ValueError:
        return settings.text_list(value)


@dataclass(frozen=True)
class NodeSettings(KubeletSettings):
    # A vendor's suffix names no download.
    kube_version: Version | None = setting(lambda value: settings.version(value).upstream, None)
    kube_route_versions: list[Version] = setting(lambda value: list(map(Version.parse, settings.text_list(value))), [])
    kube_image_repo: str | None = setting(lambda value: settings.text(value).rstrip("/"), None)
    kube_override_hostname: str | None = setting(lambda value: settings.text(value).lower(), None)
    ip: str | None = setting(registration.address, None)
    node_labels: dict[str, str] = setting(registration.labels, {})
    node_taints: list[str] | None = setting(registration.taints, None)
    kube_discard_host_edits: bool | list[str] = setting(_all_or_some, _NONE)
    kube_join_timeout: int = setting(settings.seconds, 600)
