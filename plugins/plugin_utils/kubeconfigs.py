"""The kubeconfigs with which a host of either system reaches the cluster."""

from __future__ import annotations

import base64
from typing import Any

from ..module_utils.cluster.snapshot import Cluster


def for_discovery(cluster: Cluster) -> dict[str, Any]:
    """Pins the CA. Discovery by token would need cluster-info to be open to anonymous callers, which some forbid."""
    # kubeadm takes the unnamed cluster from a file that has no context.
    return _with_cluster(cluster, "")


def for_bootstrap(cluster: Cluster, token: str) -> dict[str, Any]:
    return _with_user(cluster, "bootstrap", {"token": token})


def for_node(cluster: Cluster, certificate_path: str) -> dict[str, Any]:
    """A client that is given the certificate and its key as a file reads it again once the kubelet has renewed it."""
    return _with_user(cluster, "node", {"client-certificate": certificate_path, "client-key": certificate_path})


def _with_user(cluster: Cluster, name: str, user: dict[str, str]) -> dict[str, Any]:
    return {
        **_with_cluster(cluster, "cluster"),
        "users": [{"name": name, "user": user}],
        "contexts": [{"name": name, "context": {"cluster": "cluster", "user": name}}],
        "current-context": name,
    }


def _with_cluster(cluster: Cluster, name: str) -> dict[str, Any]:
    authority = base64.b64encode(cluster.ca_certificate.encode()).decode()
    published = {"server": cluster.api_server, "certificate-authority-data": authority}
    return {"apiVersion": "v1", "kind": "Config", "clusters": [{"name": name, "cluster": published}]}
