"""What the inventory sets in kubeadm's three documents. None of our defaults is among it."""

from __future__ import annotations

from typing import Any

from ...module_utils.cluster.snapshot import CLUSTER_CONFIGURATION, KUBELET_CONFIGURATION, PROXY_CONFIGURATION
from ..control_plane.configuration import cluster_settings
from ..linux.site import Site


def cluster_configuration(site: Site) -> dict[str, Any]:
    return cluster_settings(site)


def kubelet_configuration(site: Site) -> dict[str, Any]:
    return site.extra(KUBELET_CONFIGURATION)


def proxy_configuration(site: Site) -> dict[str, Any]:
    return site.extra(PROXY_CONFIGURATION)


def documents(site: Site) -> dict[str, dict[str, Any]]:
    """By kind."""
    found = {
        CLUSTER_CONFIGURATION: cluster_configuration(site),
        KUBELET_CONFIGURATION: kubelet_configuration(site),
        PROXY_CONFIGURATION: proxy_configuration(site),
    }
    return {
        kind: {key: value for key, value in document.items() if key not in ("apiVersion", "kind")}
        for kind, document in found.items()
    }
