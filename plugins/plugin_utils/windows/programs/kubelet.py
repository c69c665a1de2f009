"""The kubelet on Windows: its service, and its patch to the configuration that the cluster shares."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ....module_utils.cluster.snapshot import Cluster
from ....module_utils.merging import merged
from ....module_utils.node import eviction
from ....module_utils.node.registration import kubelet_may_set
from ... import kubeconfigs
from .. import layout
from ..records import Release, to_json
from ..services import Service, logged
from ..settings import WindowsSettings
from . import packages

# Windows has no out-of-memory killer, so an overfull node pages until it stalls.
_RESERVED = {"cpu": "500m", "memory": "2Gi", "ephemeral-storage": "1Gi"}
_EVICTION = {"memory.available": "500Mi", **eviction.DISK_THRESHOLDS}
_LINUX_ONLY_SIGNALS = ("nodefs.inodesFree", "imagefs.inodesFree", "pid.available")
_LINUX_ONLY_FIELDS = ("kubeletCgroups", "kubeReservedCgroup", "systemCgroups", "systemReservedCgroup", "memorySwap")
# With any of these in the cluster's shared configuration, a Windows kubelet does not start.
_REFUSED_FIELDS = ("singleProcessOOMKill", "userNamespaces", "defaultPodSysctls")


def service(
    release: Release,
    settings: WindowsSettings,
    taints: Sequence[str],
    environment: dict[str, str],
    health_port: int,
) -> Service:
    """A native service never reads kubeadm-flags.env, so everything is on its command line."""
    labels = {key: value for key, value in settings.node_labels.items() if kubelet_may_set(key)} | release.labels
    registration = {
        "--node-labels": ",".join(f"{key}={value}" for key, value in sorted(labels.items())),
        "--register-with-taints": ",".join(taints),
    }
    arguments = [
        *logged(release.versions, layout.KUBELET_LOG),
        packages.program("kubelet", release.versions),
        "--windows-service",
        "--windows-priorityclass=ABOVE_NORMAL_PRIORITY_CLASS",
        f"--config={layout.KUBELET_CONFIG}",
        f"--cert-dir={layout.KUBELET_PKI}",
        f"--bootstrap-kubeconfig={layout.BOOTSTRAP_KUBECONFIG}",
        f"--kubeconfig={layout.KUBELET_KUBECONFIG}",
        # As flags, these hold even after somebody runs `kubeadm upgrade node` without our patch.
        f"--container-runtime-endpoint={layout.CONTAINERD_PIPE}",
        "--cgroups-per-qos=false",
        "--enforce-node-allocatable=none",
        "--resolv-conf=",
        f"--hostname-override={release.node_name}",
        f"--node-ip={release.address}",
        *(f"{flag}={value}" for flag, value in registration.items() if value),
        *settings.kubelet_custom_flags,
    ]
    health_url = f"http://127.0.0.1:{health_port}/healthz"
    return Service("kubelet", arguments, layout.KUBELET_LOG, ["containerd"], environment, health_url)


def configuration_patch(cluster: Cluster, settings: WindowsSettings) -> dict[str, Any]:
    patch: dict[str, Any] = {
        # The shared configuration may name a folder where kubeadm does not put the CA on Windows.
        "authentication": {"x509": {"clientCAFile": layout.CA_CERTIFICATE}},
        "containerRuntimeEndpoint": layout.CONTAINERD_PIPE,
        "systemReserved": {**_RESERVED, "pid": None, **_as_text(settings.kube_windows_reserved)},
        "evictionHard": {**_EVICTION, **dict.fromkeys(_LINUX_ONLY_SIGNALS)},
        **dict.fromkeys((*_LINUX_ONLY_FIELDS, *_REFUSED_FIELDS)),
    }
    if cluster.dns_address:
        # The shared configuration may name a node-local cache, which Windows nodes do not run.
        patch["clusterDNS"] = [cluster.dns_address]
    return merged(patch, settings.kubelet_config_extra_args)


def patch_text(cluster: Cluster, settings: WindowsSettings) -> str:
    return to_json(configuration_patch(cluster, settings))


def kubeconfig_text(cluster: Cluster) -> str:
    return to_json(kubeconfigs.for_node(cluster, layout.KUBELET_CERTIFICATE))


def health_port(cluster: Cluster, settings: WindowsSettings) -> int:
    return int((cluster.kubelet_configuration | settings.kubelet_config_extra_args).get("healthzPort", 10248))


def reserved_disk_bytes(cluster: Cluster | None, settings: WindowsSettings, disk_bytes: int) -> int:
    """What the kubelet will keep free on drive C:."""
    shared = cluster.kubelet_configuration if cluster else {}
    configuration = merged({**shared, "evictionHard": _EVICTION}, settings.kubelet_config_extra_args)
    holds_images = str(settings.containerd_extra_config.get("root", layout.CONTAINERD_ROOT)).upper().startswith("C:")
    signals = [eviction.NODE_DISK, *([eviction.IMAGE_DISK] if holds_images else [])]
    return eviction.reserved_bytes(disk_bytes, configuration, settings.kubelet_custom_flags, signals)


def _as_text(amounts: Mapping[str, Any]) -> dict[str, str]:
    return {resource: str(amount) for resource, amount in amounts.items()}
