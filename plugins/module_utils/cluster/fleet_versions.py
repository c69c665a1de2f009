"""Reads from a live cluster the versions that the skew policy judges."""

from __future__ import annotations

from typing import Iterable

from .. import names
from ..release.skew import FleetVersions, NodeVersions
from ..release.versions import Version, image_version
from .client import Client
from .daemonsets import KUBE_PROXY
from .nodes import Node, Pod, read_nodes, read_pods


def fleet_from(nodes: Iterable[Node], system_pods: Iterable[Pod], server_version: Version) -> FleetVersions:
    """`server_version` is that of the API server that answered, which counts even where no static pod shows it."""
    running: dict[str, dict[str, Version]] = {}
    for pod in system_pods:
        is_proxy = pod.owner_kind == "DaemonSet" and pod.owner_name.startswith(KUBE_PROXY)
        component = KUBE_PROXY if is_proxy else pod.labels.get("component") if pod.owner_kind == "Node" else None
        version = image_version(pod.image)
        if component and version and pod.node and not pod.deleting:
            running.setdefault(component, {})[pod.node] = version

    versions = {}
    for node in nodes:
        kubelet = Version.parse_or_none(node.kubelet)
        if kubelet:
            # On a node of ours, kube-proxy comes from the same folder as the kubelet.
            is_ours = names.KUBE_PROXY_LABEL in node.labels
            kube_proxy = kubelet if is_ours else running.get(KUBE_PROXY, {}).get(node.name)
            versions[node.name] = NodeVersions(kubelet, kube_proxy)

    apiservers = running.get("kube-apiserver", {})
    if not any(version.minors_ahead_of(server_version) == 0 for version in apiservers.values()):
        apiservers["kube-apiserver"] = server_version
    return FleetVersions(
        apiservers, versions, running.get("kube-controller-manager", {}), running.get("kube-scheduler", {})
    )


def server_version(client: Client) -> Version:
    return Version.parse(client.get("/version")["gitVersion"])


def read_fleet(client: Client) -> FleetVersions:
    return fleet_from(read_nodes(client), read_pods(client, "kube-system"), server_version(client))
