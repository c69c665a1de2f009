"""What the inventory sets in kubeadm's three documents. None of our defaults is among it."""

from __future__ import annotations

from typing import Any

from ...module_utils.cluster.snapshot import CLUSTER_CONFIGURATION, KUBELET_CONFIGURATION, PROXY_CONFIGURATION, Cluster
from ...module_utils.merging import merged
from ..addons.images import variables
from ..control_plane.configuration import cluster_settings
from ..linux.site import Site


def cluster_configuration(site: Site, cluster: Cluster | None = None) -> dict[str, Any]:
    return cluster_settings(site, cluster)


def kubelet_configuration(site: Site) -> dict[str, Any]:
    return site.extra(KUBELET_CONFIGURATION)


def proxy_configuration(site: Site) -> dict[str, Any]:
    ours = {"mode": site.control_plane.kube_proxy_mode, "featureGates": site.settings.kube_feature_gates}
    return merged({key: value for key, value in ours.items() if value}, site.extra(PROXY_CONFIGURATION))


def images(site: Site, add_on: str) -> dict[str, str]:
    """By variable."""
    values = {**vars(site.control_plane), "kube_image_repo": site.settings.kube_image_repo}
    return {name: str(values[name]) for name in variables(add_on) if name in site.given}


def documents(site: Site, cluster: Cluster | None = None) -> dict[str, dict[str, Any]]:
    """By kind."""
    domain = site.control_plane.dns_domain
    found = {
        CLUSTER_CONFIGURATION: merged(
            {"networking": {"dnsDomain": domain}} if domain else {}, cluster_configuration(site, cluster)
        ),
        KUBELET_CONFIGURATION: kubelet_configuration(site),
        PROXY_CONFIGURATION: proxy_configuration(site),
    }
    return {
        kind: {key: value for key, value in document.items() if key not in ("apiVersion", "kind")}
        for kind, document in found.items()
    }
