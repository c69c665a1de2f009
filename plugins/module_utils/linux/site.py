"""All that the controller tells a module about one host: its variables, its role and its cluster."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Dict, List, Optional
from urllib.parse import urlsplit

from ..cluster.snapshot import Cluster
from ..merging import merged
from ..release.downloads import Mirrors
from ..release.versions import Version
from ..runtime.proxies import Proxies
from ..runtime.registries import Registries
from . import paths
from .settings import ControlPlaneSettings, LinuxSettings


@dataclass(frozen=True)
class Site:
    settings: LinuxSettings = field(default_factory=LinuxSettings)
    control_plane: ControlPlaneSettings = field(default_factory=ControlPlaneSettings)
    mirrors: Mirrors = field(default_factory=Mirrors)
    proxies: Proxies = field(default_factory=Proxies)
    registries: Registries = field(default_factory=Registries)
    # The PEM of each private CA, by its thumbprint.
    authorities: Dict[str, str] = field(default_factory=dict)
    # Where the image archives of a bundle were put on the host.
    image_archives: List[str] = field(default_factory=list)
    cluster: Optional[Cluster] = None
    # The inventory groups that the host is in.
    groups: List[str] = field(default_factory=list)

    @property
    def is_control_plane(self) -> bool:
        return "kube_control_plane" in self.groups

    @property
    def image_repository(self) -> str:
        """Empty for kubeadm's own default."""
        return self.cluster.image_repository if self.cluster else self.settings.kube_image_repo or ""

    @property
    def kubelet_configuration(self) -> dict[str, Any]:
        return self.cluster.kubelet_configuration if self.cluster else self.extra("KubeletConfiguration")

    @property
    def cri_socket(self) -> str:
        kinds = ("JoinConfiguration", "InitConfiguration")
        sockets = (self.extra(kind).get("nodeRegistration", {}).get("criSocket") for kind in kinds)
        return str(next(filter(None, sockets), paths.CONTAINERD_SOCKET))

    @property
    def uses_containerd(self) -> bool:
        return self.cri_socket == paths.CONTAINERD_SOCKET

    @property
    def uses_systemd_cgroups(self) -> bool:
        return bool(self.kubelet_configuration.get("cgroupDriver", "systemd") == "systemd")

    @property
    def subnets(self) -> list[str]:
        if self.cluster:
            return [subnet for subnet in f"{self.cluster.pod_cidr},{self.cluster.service_cidr}".split(",") if subnet]
        return [*self.control_plane.kube_pods_subnet, *self.control_plane.kube_service_addresses]

    @property
    def proxy_environment(self) -> dict[str, str]:
        """For downloads and image pulls. kubeadm and the kubelet talk only to the cluster, and get no proxy."""
        # Python knows no subnets in no_proxy, so a mirror inside one is named as well.
        mirrors = (self.mirrors.dl_k8s_io_url, self.mirrors.github_url)
        direct = [urlsplit(url).hostname or "" for url in mirrors if not self.proxies.for_url(url)]
        variables = self.proxies.environment(
            [*self.subnets, *direct], [*self.registries.registry_addresses, self.image_repository]
        )
        return {key: value for name, value in variables.items() for key in (name, name.lower())}

    def joining_kubeadm(self, kubelet: Version) -> Version:
        return self.cluster.kubeadm_for(kubelet) if self.cluster else kubelet

    def extra(self, kind: str) -> dict[str, Any]:
        """The operator's kubeadm settings of one kind."""
        result: dict[str, Any] = {}
        for document in self.settings.kubeadm_extra_config:
            if document["kind"] == kind:
                result = merged(result, document)
        return result
