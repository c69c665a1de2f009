"""Flannel's net-conf.json, and what its nodes announce."""

from __future__ import annotations

import json
from typing import Any, Mapping

from .. import names

LOWEST_VNI, VXLAN_PORT = 4096, 4789
# On Flannel's ConfigMap from the first change of its VNI or port until the last. It holds the VNI before.
CHANGE_ANNOTATION = names.PREFIX + "previous-vni"
_LINUX_DEFAULTS = {"Type": "udp", "VNI": 1, "Port": 8472}


def field(document: Mapping[str, Any], name: str, default: Any = None) -> Any:
    """Flannel reads its JSON in any letter case, and takes zero as unset."""
    return next((value for key, value in document.items() if key.lower() == name.lower() and value), default)


def backend(config: Mapping[str, Any], name: str, default: Any = None) -> Any:
    """A field of Backend, as Flannel on Linux reads it."""
    value = field(field(config, "Backend", {}), name, _LINUX_DEFAULTS.get(name, default))
    return str(value).lower() if name == "Type" else value


def for_windows(config: Mapping[str, Any]) -> dict[str, Any]:
    """The same settings with a VNI and port that Windows can use. A VNI that is high enough stays."""
    kept = {key: value for key, value in field(config, "Backend", {}).items() if key.lower() not in ("vni", "port")}
    others = {key: value for key, value in config.items() if key.lower() != "backend"}
    return {**others, "Backend": {**kept, "VNI": max(backend(config, "VNI"), LOWEST_VNI), "Port": VXLAN_PORT}}


def suits_windows(config: Mapping[str, Any]) -> bool:
    return bool(backend(config, "VNI") >= LOWEST_VNI and backend(config, "Port") == VXLAN_PORT)


def announced_vni(annotations: Mapping[str, str]) -> int | None:
    try:
        return int(json.loads(annotations["flannel.alpha.coreos.com/backend-data"])["VNI"])
    except (KeyError, TypeError, ValueError):
        return None
