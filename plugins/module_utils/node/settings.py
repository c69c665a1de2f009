"""The variables that Linux and Windows nodes share."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Dict, List, Optional, Union

from .. import settings
from ..release.versions import Version
from ..settings import setting
from . import registration

_NONE: Union[bool, List[str]] = False


def _all_or_some(value: Any) -> bool | list[str]:
    try:
        return settings.switch(value)
    except ValueError:
        return settings.text_list(value)


@dataclass(frozen=True)
class NodeSettings:
    # A vendor's suffix names no download.
    kube_version: Optional[Version] = setting(lambda value: settings.version(value).upstream, None)
    kube_route_versions: List[Version] = setting(lambda value: list(map(Version.parse, settings.text_list(value))), [])
    kube_image_repo: Optional[str] = setting(lambda value: settings.text(value).rstrip("/"), None)
    kube_override_hostname: Optional[str] = setting(lambda value: settings.text(value).lower(), None)
    ip: Optional[str] = setting(registration.address, None)
    node_labels: Dict[str, str] = setting(registration.labels, {})
    node_taints: Optional[List[str]] = setting(registration.taints, None)
    kube_discard_host_edits: Union[bool, List[str]] = setting(_all_or_some, _NONE)
    kube_join_timeout: int = setting(settings.seconds, 600)
