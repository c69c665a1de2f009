"""Every variable of the reference: with values for the oracle's pairs, or with the reason why it has none."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cache
from itertools import combinations, permutations
from pathlib import Path
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

from tests.lab import site
from tests.lab.shell import write

# LINUX is the two groups of Linux hosts together.
ALL, LINUX, CONTROL_PLANE, WORKERS, WINDOWS = "all", "linux", "kube_control_plane", "kube_node", "kube_windows"
_FOLDER = "<folder>"


@dataclass(frozen=True)
class Setting:
    variable: str
    group: str
    # None leaves it unset.
    values: tuple[Any, ...]
    # Variables that both inventories need for it.
    beside: Mapping[str, Any] = field(default_factory=dict)
    # The lab has few releases, and takes each pair in both directions.
    on_lab: bool = True
    only_forwards: bool = False

    @property
    def changes(self) -> list[tuple[Any, Any]]:
        return list((combinations if self.only_forwards else permutations)(self.values, 2))


def optional(variable: str, group: str, *values: Any, **rest: Any) -> Setting:
    return Setting(variable, group, (None, *values), **rest)


def document(kind: str, *variants: Mapping[str, Any], **rest: Any) -> Setting:
    return optional("kubeadm_extra_config", LINUX, *([{"kind": kind, **fields}] for fields in variants), **rest)


def patch(target: str, *variants: Mapping[str, Any]) -> Setting:
    return optional("kubeadm_patches", LINUX, *([{"target": target, "patch": each}] for each in variants))


def flags(**values: str) -> dict[str, Any]:
    return {"extraArgs": [{"name": name.replace("_", "-"), "value": value} for name, value in values.items()]}


def volume(name: str) -> dict[str, str]:
    return {"name": name, "hostPath": "/usr/share/doc", "mountPath": f"/mnt/{name}"}


def mirror(prefix: str, host: str) -> list[dict[str, Any]]:
    return [{"prefix": prefix, "mirrors": [{"host": host}]}]


def login(password: str) -> list[dict[str, str]]:
    return [{"registry": site.REGISTRY, "username": site.REGISTRY_USER, "password": password}]


@cache
def _authority(name: str) -> bytes:
    """The same in every lab."""
    key = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(name.encode()).digest())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    validity = datetime(2020, 1, 1, tzinfo=UTC), datetime(2120, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, *validity)
    signed = builder.add_extension(x509.BasicConstraints(True, None), True).sign(key, None)
    return signed.public_bytes(Encoding.PEM)


def in_folder(inventory: dict[str, dict[str, Any]], folder: Path) -> dict[str, dict[str, Any]]:
    """Writes the files on the controller that values name."""
    for name in ("one", "two"):
        write(folder / f"{name}.pem", _authority(name))
    placed: dict[str, dict[str, Any]] = json.loads(json.dumps(inventory).replace(_FOLDER, str(folder)))
    return placed


_CONTROL_PLANE = (
    document("ClusterConfiguration", {"etcd": {"local": flags(snapshot_count="5000")}}),
    document(
        "ClusterConfiguration",
        {"apiServer": {**flags(event_ttl="2h"), "extraVolumes": [volume("one")]}},
        {"apiServer": {**flags(event_ttl="3h", profiling="false"), "certSANs": ["extra.example.test"]}},
    ),
    optional("supplementary_addresses_in_ssl_keys", ALL, ["api.example.test"], ["other.example.test", "192.0.2.99"]),
    patch("kube-scheduler", {"metadata": {"labels": {"tier": "one"}}}, {"metadata": {"labels": {"zone": "two"}}}),
    optional("kube_image_repo", ALL, "quay.io/mirrored"),
)
_KUBELETS = (
    document("KubeletConfiguration", {"containerLogMaxFiles": 7}, {"containerLogMaxFiles": 8, "registryBurst": 20}),
    patch("kubeletconfiguration", {"eventBurst": 120}, {"kubeAPIBurst": 120}),
    *(
        optional("kubelet_config_extra_args", group, {"registryPullQPS": 7}, {"registryPullQPS": 8, "kubeAPIQPS": 60})
        for group in (WORKERS, WINDOWS)
    ),
    *(
        optional("kubelet_custom_flags", group, ["--v=1"], ["--v=2", "--max-open-files=500000"])
        for group in (LINUX, WINDOWS)
    ),
    optional("kubelet_max_pods", ALL, 60, 200),
    *(optional(f"{scope}_reserved", LINUX, True) for scope in ("kube", "system")),
    *(
        optional(f"{scope}_{resource}_reserved", ALL, *amounts)
        for scope in ("kube", "system")
        for resource, amounts in (
            ("cpu", ("50m", "100m")),
            ("memory", ("64Mi", "128Mi")),
            ("ephemeral_storage", ("100Mi",)),
            ("pid", (100,)),
        )
    ),
    optional("eviction_hard", ALL, {"memory.available": "50Mi"}, {"memory.available": "60Mi", "pid.available": "0%"}),
    optional("eviction_hard_control_plane", ALL, {"memory.available": "40Mi"}),
    optional("kubelet_feature_gates", ALL, ["RotateKubeletServerCertificate=false"]),
    optional("kube_windows_reserved", WINDOWS, {"memory": "1Gi"}, {"cpu": "250m"}),
    *(optional("node_labels", group, {"tier": "one"}, {"tier": "two", "rack": "b"}) for group in (WORKERS, WINDOWS)),
    *(
        optional("node_taints", group, ["slow=yes:PreferNoSchedule"], ["old:PreferNoSchedule"])
        for group in (WORKERS, WINDOWS)
    ),
)
_RUNTIME = (
    Setting("containerd_version", LINUX, ("1.7.28", "2.3.4")),
    Setting("containerd_version", WINDOWS, ("1.7.28", "2.3.4")),
    optional("runc_version", LINUX, "1.3.0", on_lab=False),
    optional("cni_version", LINUX, "1.8.0", on_lab=False),
    Setting("cni_version", WINDOWS, ("1.8.0", "1.9.1"), on_lab=False),
    optional("crictl_version", LINUX, "1.32.0", "1.33.0", on_lab=False),
    optional("crictl_version", WINDOWS, "1.32.0"),
    *(
        optional(
            "containerd_extra_config", group, {"debug": {"level": "warn"}}, {"grpc": {"max_recv_message_size": 2**25}}
        )
        for group in (LINUX, WINDOWS)
    ),
    optional(
        "containerd_registries_mirrors",
        ALL,
        mirror("one.example.test", f"https://{site.REGISTRY}"),
        mirror("two.example.test", f"https://{site.REGISTRY}"),
    ),
    optional("containerd_registry_auth", ALL, login("first sesame"), login("second sesame")),
    optional("kube_ca_certificates", ALL, [f"{_FOLDER}/one.pem"], [f"{_FOLDER}/two.pem"]),
    optional("https_proxy", ALL, site.PROXY_URL),
    optional("http_proxy", ALL, "http://one.example.test:3128", "http://two.example.test:3128", on_lab=False),
    optional("no_proxy", ALL, ["one.example.test"], ["two.example.test"]),
    optional("kube_windows_pause_image", WINDOWS, "registry.k8s.io/pause:3.10"),
    optional("kube_windows_defender_exclusions", WINDOWS, True),
)
_ADD_ONS = (
    document("KubeProxyConfiguration", {"configSyncPeriod": "10m0s"}, {"iptables": {"masqueradeAll": True}}),
    optional("kube_windows_admission", ALL, "warn", "none"),
)
SETTINGS = (*_CONTROL_PLANE, *_KUBELETS, *_RUNTIME, *_ADD_ONS)
