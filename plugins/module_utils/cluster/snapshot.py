"""The snapshot of a cluster that one task reads and later tasks decide from."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Dict, List, Optional

from ..release.skew import FleetVersions
from ..release.versions import Version
from .daemonsets import DaemonSet
from .nodes import Node

# Seconds by which a node's clock may differ from the control plane's. New certificates are dated five minutes back, and
# the rest of that is left for the time that a reading takes.
CLOCK_TOLERANCE = 240


@dataclass(frozen=True)
class Network:
    # flannel, calico, cilium and so on; None when no well-known DaemonSet was found.
    plugin: Optional[str] = None
    # Where the plugin's settings are, as namespace/name, and what they say.
    config_map: str = ""
    config: Dict[str, Any] = field(default_factory=dict)
    # Our annotations on that ConfigMap.
    annotations: Dict[str, str] = field(default_factory=dict)
    # The API objects that the plugin's PodNetwork asks for, where they exist.
    objects: Dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Cluster:
    # The version that kubeadm last created or upgraded the control plane with.
    version: Version
    versions: FleetVersions
    # The address that the cluster publishes to joining nodes, such as https://192.0.2.10:6443.
    api_server: str = ""
    ca_certificate: str = ""
    # "sha256:..." of each CA's public key, as kubeadm pins it.
    ca_hashes: List[str] = field(default_factory=list)
    service_cidr: str = ""
    pod_cidr: str = ""
    dns_address: str = ""
    image_repository: str = ""
    external_etcd: bool = False
    # kubeadm's ClusterConfiguration, and the KubeletConfiguration that all nodes share.
    configuration: Dict[str, Any] = field(default_factory=dict)
    kubelet_configuration: Dict[str, Any] = field(default_factory=dict)
    network: Network = field(default_factory=Network)
    daemonsets: List[DaemonSet] = field(default_factory=list)
    nodes: Dict[str, Node] = field(default_factory=dict)
    # Why a node does not work, for each one that does not.
    node_problems: Dict[str, List[str]] = field(default_factory=dict)
    # The nodes among those that still hold pods which a drain would move.
    troubled_nodes_with_workloads: List[str] = field(default_factory=list)
    # By node name, the hosts that were removed with their credentials, and are kept out.
    removed_nodes: Dict[str, str] = field(default_factory=dict)
    # Whether the token that kube-proxy services once shared still works.
    has_shared_proxy_token: bool = False
    # The nodes for which a join's token exists.
    token_nodes: List[str] = field(default_factory=list)
    # Where api_server leads to only one of several control-plane nodes, that one.
    endpoint_node: str = ""
    # Seconds by which the clock of the host that read the cluster is ahead of the controller's.
    clock_offset: float = 0.0
    # When it was read, by that host's clock, in seconds since 1970.
    read_at: float = 0.0

    @property
    def lacks_network(self) -> bool:
        """With a Ready node, it has one that we do not know."""
        return self.network.plugin is None and not any(node.ready for node in self.nodes.values())

    def kubeadm_for(self, kubelet: Version) -> Version:
        """kubeadm cannot work with a newer control plane, but it can set up an older kubelet."""
        return self.version.upstream if self.version.minors_ahead_of(kubelet) > 0 else kubelet
