"""Chooses the pod network. Adding one means adding NAME.py, or NAME/network.py, beside this file."""

from __future__ import annotations

import importlib
from pathlib import Path

from ....module_utils.cluster.daemonsets import OWN_NETWORK
from ....module_utils.cluster.snapshot import Cluster
from ....module_utils.errors import Refusal
from .base import PodNetwork
from .settings import AddonSettings

_DEFAULT = "flannel"
_WITHOUT_WINDOWS = {
    "canal": "Canal",
    "cilium": "Cilium",
    "kindnet": "kindnet",
    "kube-router": "kube-router",
    "weave": "Weave Net",
}


def _discover() -> dict[str, type[PodNetwork]]:
    folder = Path(__file__).parent
    for path in (*folder.glob("*.py"), *folder.glob("*/network.py")):
        if path != Path(__file__):
            importlib.import_module(
                ".".join((__name__.rpartition(".")[0], *path.relative_to(folder).with_suffix("").parts))
            )
    return dict(sorted((kind.name, kind) for kind in PodNetwork.__subclasses__()))


NETWORKS = _discover()


def network_kind(cluster: Cluster | None, settings: AddonSettings) -> type[PodNetwork]:
    """A cluster that does not exist yet will get Flannel."""
    detected, asked = cluster.network.plugin if cluster else None, settings.kube_network_plugin
    if lacking := _WITHOUT_WINDOWS.get(detected or asked or ""):
        raise Refusal(
            f"The cluster's pod network is {lacking}, which does not run on Windows. Move the cluster to Calico or "
            "Flannel, or give the Windows workloads a cluster of their own."
        )
    name = asked if asked == OWN_NETWORK else detected or asked or _DEFAULT
    if name not in NETWORKS:
        raise Refusal(
            f"This collection has no Windows support of its own for the pod network {name}. If its makers have, set "
            f"kube_network_plugin={OWN_NETWORK} and name their manifests in kube_windows_cni_manifests."
        )
    if cluster and not detected and name != OWN_NETWORK:
        raise Refusal(
            "No pod network was found in the cluster. Install Flannel or Calico on its Linux nodes first, or for "
            f"another network set kube_network_plugin={OWN_NETWORK}."
        )
    # kubespray's variable names the Linux nodes' network, which the user's own manifests extend.
    if asked and name not in (asked, OWN_NETWORK):
        raise Refusal(f"kube_network_plugin is {asked}, but the cluster runs {name}. Leave the variable unset.")
    return NETWORKS[name]


def pod_network(cluster: Cluster, settings: AddonSettings) -> PodNetwork:
    return network_kind(cluster, settings)(cluster, settings)
