"""Installs Calico through its operator in a cluster that has no pod network, with settings that Windows can use."""

from __future__ import annotations

from typing import Any

from .....module_utils.cluster.snapshot import Cluster
from .....module_utils.errors import Refusal
from .....module_utils.release.downloads import Download, Mirrors
from .....module_utils.release.releases import DEFAULT_CALICO
from ..base import Rollout
from ..settings import AddonSettings
from .daemonset import COMBINED
from .state import OPERATOR_API

# Calico publishes no checksum for its manifests.
_MANIFEST_SHA256 = {DEFAULT_CALICO: "f18e073794207d372606bc3ea6f8fd73972f86d6828f4ba666dfe0d4aa8ab07f"}
_OPERATOR_TAGS = {DEFAULT_CALICO: "v1.42.3"}
_IMAGES = {
    "linux": (
        "apiserver",
        "cni",
        "csi",
        "kube-controllers",
        "node",
        "node-driver-registrar",
        "pod2daemon-flexvol",
        "typha",
    ),
    "windows": ("cni-windows", "node-windows"),
}
_COMBINED_IMAGES = {**_IMAGES, "linux": ("calico", "node", "third-party-cni-plugins")}
UPSTREAM_REGISTRY = "quay.io"
# From this release, the operator installs its own CRDs.
_OLDEST = (3, 30)


def manifest_download(settings: AddonSettings, mirrors: Mirrors) -> Download:
    version = settings.calico_version
    if (version.major, version.minor) < _OLDEST:
        raise Refusal(f"calico_version is {version}, and the oldest that can be installed is 3.30. Leave it unset.")
    path = f"projectcalico/calico/raw/{version.tag}/manifests/tigera-operator.yaml"
    sha256 = mirrors.kube_checksums.get(path) or _MANIFEST_SHA256.get(version)
    if not sha256:
        raise Refusal(f"Calico {version} has no published checksum. Add '{path}' to kube_checksums.")
    return Download(f"{mirrors.github_url}/{path}", path, "github_url", sha256)


def images(settings: AddonSettings, system: str) -> list[str]:
    """The operator's own version is known only for the default release; tigera-operator.yaml names any other's."""
    registry, version = settings.quay_image_repo, settings.calico_version
    names = (_COMBINED_IMAGES if version >= COMBINED else _IMAGES)[system]
    found = [f"{registry}/calico/{name}:{version.tag}" for name in names]
    tag = _OPERATOR_TAGS.get(version)
    return [*found, f"{registry}/tigera/operator:{tag}"] if tag and system == "linux" else found


def stages(cluster: Cluster, settings: AddonSettings, manifest: list[dict[str, Any]]) -> list[Rollout]:
    """The operator, which brings the CRDs, and then the resources that tell it what to do."""
    if settings.calico_network_backend == "none":
        raise Refusal("calico_network_backend is none, so Calico would carry no pods. Write vxlan or bird.")
    if not cluster.pod_cidr:
        raise Refusal("The cluster has no pod subnet to give Calico. Install Calico yourself, with a pool of your own.")
    node = {
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"name": "calico-node", "namespace": "calico-system"},
    }
    # The operator reads the IPAM settings through Calico's API server before it serves Windows nodes.
    api_server = {"apiVersion": OPERATOR_API, "kind": "APIServer", "metadata": {"name": "default"}, "spec": {}}
    return [
        _operator(settings, manifest),
        Rollout(
            definitions=[api_server, _installation(cluster, settings)],
            awaited=[node],
            explained_by=f"/apis/{OPERATOR_API}/tigerastatuses/calico",
            remedy="See `kubectl -n tigera-operator logs deployment/tigera-operator`.",
        ),
    ]


def change_stages(settings: AddonSettings, manifest: list[dict[str, Any]]) -> list[Rollout]:
    """The operator's version is Calico's, on both systems. Of the Installation, only the registry is ours to change."""
    registry = None if settings.quay_image_repo == UPSTREAM_REGISTRY else settings.quay_image_repo + "/"
    named = {"apiVersion": OPERATOR_API, "kind": "Installation", "metadata": {"name": "default"}}
    return [_operator(settings, manifest), Rollout(patches=[{**named, "spec": {"registry": registry}}])]


def references(settings: AddonSettings, image: str) -> list[str]:
    """How the operator may name one of Calico's images. Left to itself, an older one takes Docker Hub's."""
    registries = [settings.quay_image_repo, *["docker.io"] * (settings.quay_image_repo == UPSTREAM_REGISTRY)]
    return [f"{registry}/calico/{image}:{settings.calico_version.tag}" for registry in registries]


def _operator(settings: AddonSettings, manifest: list[dict[str, Any]]) -> Rollout:
    established = [
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": f"{plural}.operator.tigera.io"},
        }
        for plural in ("installations", "apiservers")
    ]
    return Rollout(
        definitions=[_from_registry(item, settings.quay_image_repo) for item in manifest],
        awaited=established,
        remedy="See `kubectl -n tigera-operator describe pods`: its image may be out of reach (quay_image_repo).",
    )


def _installation(cluster: Cluster, settings: AddonSettings) -> dict[str, Any]:
    is_overlay = settings.calico_network_backend == "vxlan"
    pools = [
        {"cidr": cidr, "encapsulation": "VXLAN" if is_overlay else "None", "natOutgoing": "Enabled"}
        for cidr in cluster.pod_cidr.split(",")
    ]
    network = {
        "bgp": "Disabled" if is_overlay else "Enabled",
        "ipPools": pools,
        "nodeAddressAutodetectionV4": {"kubernetes": "NodeInternalIP"},
    }
    mirrored = {} if settings.quay_image_repo == UPSTREAM_REGISTRY else {"registry": settings.quay_image_repo + "/"}
    spec = {"calicoNetwork": network, **mirrored}
    return {"apiVersion": OPERATOR_API, "kind": "Installation", "metadata": {"name": "default"}, "spec": spec}


def _from_registry(value: Any, registry: str) -> Any:
    if isinstance(value, dict):
        return {key: _from_registry(item, registry) for key, item in value.items()}
    if isinstance(value, list):
        return [_from_registry(item, registry) for item in value]
    is_image = isinstance(value, str) and value.startswith(UPSTREAM_REGISTRY + "/")
    return registry + value.removeprefix(UPSTREAM_REGISTRY) if is_image else value
