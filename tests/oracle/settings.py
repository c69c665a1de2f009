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

from tests.credential_specs import credspec
from tests.lab import site
from tests.lab.shell import write

# LINUX is the two groups of Linux hosts together.
ALL, LINUX, CONTROL_PLANE, WORKERS, WINDOWS = "all", "linux", "kube_control_plane", "kube_node", "kube_windows"
# The pod networks: two that the collection installs, a Calico from manifests, and one whose manifests the user brings.
FLANNEL, CALICO, THEIR_CALICO, OWN = NETWORKS = ("flannel", "calico", "their calico", "cni")
VERSION = "1.33.4"
# Each host of the model has a second one in this range.
SECOND_ADDRESS = "198.51.100.21"
EXTRA_IMAGE = "mcr.microsoft.com/windows/servercore:ltsc2022"
FILE_NAMES = ("one", "two")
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
    # The only one with which it means anything.
    network: str | None = None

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


def mirror(prefix: str) -> list[dict[str, Any]]:
    return [{"prefix": prefix, "mirrors": [{"host": f"https://{site.REGISTRY}"}]}]


def login(password: str) -> list[dict[str, str]]:
    return [{"registry": site.REGISTRY, "username": site.REGISTRY_USER, "password": password}]


@cache
def authority(name: str) -> bytes:
    """The same in every lab."""
    key = Ed25519PrivateKey.from_private_bytes(hashlib.sha256(name.encode()).digest())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    validity = datetime(2020, 1, 1, tzinfo=UTC), datetime(2120, 1, 1, tzinfo=UTC)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, *validity)
    signed = builder.add_extension(x509.BasicConstraints(True, None), True).sign(key, None)
    return signed.public_bytes(Encoding.PEM)


def _agent(tag: str) -> dict[str, Any]:
    labels = {"app": "agent"}
    pod = {"nodeSelector": {"kubernetes.io/os": "windows"}, "containers": [{"name": "agent", "image": f"agent:{tag}"}]}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": {"name": "agent"}, "spec": spec}


def write_files(folder: Path) -> None:
    """Those on the controller that values name."""
    for name in FILE_NAMES:
        write(folder / f"{name}.pem", authority(name))
        write(folder / f"{name}.yml", json.dumps(_agent(name)))


def in_folder(inventory: dict[str, dict[str, Any]], folder: Path) -> dict[str, dict[str, Any]]:
    placed: dict[str, dict[str, Any]] = json.loads(json.dumps(inventory).replace(_FOLDER, str(folder)))
    return placed


_LOGGING, _OTHER_LOGGING = ["ContextualLogging=false"], ["LoggingAlphaOptions=true"]
_NO_DISK_LIMITS = dict.fromkeys(("nodefs.available", "nodefs.inodesFree", "imagefs.available"), "0%")
_AMOUNTS = {"cpu": ("50m", "60m"), "memory": ("64Mi", "96Mi"), "ephemeral_storage": ("1Gi", "2Gi"), "pid": (500, 600)}
_A_PROXY = {"http_proxy": "http://three.example.test"}
_DIGEST = "0" * 64
_ARCHIVE = {"url": "https://files.example.test/image.tar", "sha256": _DIGEST}
_OF_WORKERS = (WORKERS, WINDOWS)
_OF_THEIR_CALICO: dict[str, Any] = {"network": THEIR_CALICO, "on_lab": False}
_OF_OWN: dict[str, Any] = {"network": OWN, "on_lab": False}
_MOVES: dict[str, Any] = {"network": FLANNEL, "on_lab": False, "only_forwards": True}
_FOR_CONTAINERD = ({"debug": {"level": "error"}}, {"grpc": {"max_recv_message_size": 2**25}})
_ANY_PATCH = {"target": "kube-controller-manager", "patch": {"metadata": {"labels": {"patched": "yes"}}}}
_FLANNELD = "flannel-io/flannel/releases/download/v0.29.0/flanneld.exe"
_CALICO_MANIFEST = "projectcalico/calico/raw/v3.31.5/manifests/tigera-operator.yaml"


def _pinned(path: str) -> dict[str, Any]:
    return {"kube_checksums": {path: _DIGEST}}


_OTHER_CSI_PROXY = {"kube_windows_csi_proxy": True, **_pinned("csi-proxy/v1.1.1/binaries/csi-proxy-v1.1.1.tar.gz")}
_CONTROL_PLANE = (
    document("ClusterConfiguration", {"etcd": {"local": flags(snapshot_count="5000")}}),
    document(
        "ClusterConfiguration",
        {"apiServer": {**flags(event_ttl="2h"), "extraVolumes": [volume("one")]}},
        {"apiServer": {**flags(event_ttl="3h", profiling="false"), "certSANs": ["extra.example.test"]}},
    ),
    *(
        optional(f"kube_kubeadm_{name}_extra_args", ALL, {"v": 1}, {"v": 2, "log-flush-frequency": "6s"})
        for name in ("apiserver", "controller", "scheduler")
    ),
    *(optional(f"kube_{name}_feature_gates", ALL, _OTHER_LOGGING) for name in ("apiserver", "controller", "scheduler")),
    *(
        optional(f"{name}_extra_volumes", ALL, [volume("two")], [volume("three")])
        for name in ("apiserver", "controller_manager", "scheduler")
    ),
    optional("kube_feature_gates", ALL, _LOGGING, _LOGGING + _OTHER_LOGGING),
    optional("supplementary_addresses_in_ssl_keys", ALL, ["api.example.test"], ["other.example.test", "192.0.2.99"]),
    patch("kube-scheduler", {"metadata": {"labels": {"tier": "one"}}}, {"metadata": {"labels": {"zone": "two"}}}),
    optional("kubeadm_patches_dir", LINUX, "/etc/kubernetes/own-patches", beside={"kubeadm_patches": [_ANY_PATCH]}),
    optional("kube_image_repo", ALL, "quay.io/mirrored"),
)
_KUBELETS = (
    # The control plane stays at VERSION.
    *(Setting("kube_version", group, ("1.32.3", VERSION), on_lab=False, only_forwards=True) for group in _OF_WORKERS),
    document("KubeletConfiguration", {"containerLogMaxFiles": 7}, {"containerLogMaxFiles": 8, "registryBurst": 20}),
    patch("kubeletconfiguration", {"eventBurst": 120}, {"kubeAPIBurst": 120}),
    optional("kubelet_max_pods", ALL, 60, 200),
    *(optional(f"{part}_reserved", ALL, True) for part in ("kube", "system")),
    *(
        optional(f"{part}_{resource}_reserved", ALL, *amounts)
        for part in ("kube", "system")
        for resource, amounts in _AMOUNTS.items()
    ),
    optional("eviction_hard", ALL, *({**_NO_DISK_LIMITS, "memory.available": each} for each in ("50Mi", "60Mi"))),
    optional("eviction_hard_control_plane", ALL, {**_NO_DISK_LIMITS, "memory.available": "70Mi"}),
    optional("kubelet_feature_gates", ALL, ["RotateKubeletServerCertificate=false"]),
    *(
        optional("kubelet_config_extra_args", group, {"registryPullQPS": 7}, {"registryPullQPS": 8, "kubeAPIQPS": 60})
        for group in _OF_WORKERS
    ),
    *(
        optional("kubelet_custom_flags", group, ["--v=1"], ["--v=2", "--max-open-files=500000"])
        for group in (LINUX, WINDOWS)
    ),
    optional("kube_windows_reserved", WINDOWS, {"memory": "1Gi"}, {"cpu": "250m"}),
    *(optional("node_labels", group, {"tier": "one"}, {"tier": "two", "rack": "b"}) for group in _OF_WORKERS),
    *(optional("node_taints", group, ["slow=yes:PreferNoSchedule"], ["old:PreferNoSchedule"]) for group in _OF_WORKERS),
    # Without them, a node keeps the address that it has.
    optional("ip", WORKERS, "198.51.100.11", on_lab=False, only_forwards=True),
    optional("ip", WINDOWS, SECOND_ADDRESS, **_MOVES),
    optional("kube_node_cidr", WINDOWS, [f"{SECOND_ADDRESS}/24"], **_MOVES),
)
_RUNTIME = (
    *(Setting("containerd_version", group, ("1.7.28", "2.3.4")) for group in (LINUX, WINDOWS)),
    optional("runc_version", LINUX, "1.3.0", on_lab=False),
    optional("cni_version", ALL, "1.8.0", on_lab=False),
    optional("crictl_version", LINUX, "1.32.0", "1.33.0", on_lab=False),
    optional("crictl_version", WINDOWS, "1.32.0"),
    *(optional("containerd_extra_config", group, *_FOR_CONTAINERD) for group in (LINUX, WINDOWS)),
    optional("containerd_storage_dir", LINUX, "/data/one", "/data/two", on_lab=False),
    optional("containerd_storage_dir", WINDOWS, r"C:\data\one", r"D:\two", on_lab=False),
    optional("containerd_registries_mirrors", ALL, mirror("one.example.test"), mirror("two.example.test")),
    optional("containerd_registry_auth", ALL, login("first sesame"), login("second sesame")),
    optional("kube_ca_certificates", ALL, [f"{_FOLDER}/one.pem"], [f"{_FOLDER}/two.pem"]),
    optional("https_proxy", ALL, site.PROXY_URL),
    optional("http_proxy", ALL, "http://one.example.test:3128", "http://two.example.test:3128", on_lab=False),
    optional("no_proxy", ALL, ["one.example.test"], ["two.example.test"], beside=_A_PROXY, on_lab=False),
    Setting("preinstall_selinux_state", LINUX, ("enforcing", "permissive"), on_lab=False),
)
_WINDOWS = (
    optional("kube_windows_pause_image", WINDOWS, "registry.k8s.io/pause:3.10"),
    # Deleting images is left to the kubelet.
    optional("kube_windows_prepull_images", WINDOWS, [EXTRA_IMAGE], on_lab=False, only_forwards=True),
    optional("kube_windows_image_archives", WINDOWS, [_ARCHIVE], on_lab=False, only_forwards=True),
    Setting("kube_windows_csi_proxy", WINDOWS, (False, True)),
    optional("csi_proxy_version", WINDOWS, "1.1.1", beside=_OTHER_CSI_PROXY, on_lab=False),
    optional("kube_windows_defender_exclusions", WINDOWS, True),
    optional("kube_windows_firewall_ports", WINDOWS, ["8080/tcp"], ["8080/udp", "5000-5010/tcp"]),
    optional("kube_windows_exporter", WINDOWS, True, on_lab=False),
    optional("kube_windows_exporter_image", WINDOWS, "ghcr.io/own/exporter:1", on_lab=False),
    optional("kube_windows_hyperv", WINDOWS, True, on_lab=False),
    optional("kube_windows_gmsa", WINDOWS, {"web": {"credspec": credspec()}}, on_lab=False),
    optional("kube_proxy_windows_mode", WINDOWS, "service", network=FLANNEL),
    optional("kube_windows_admission", WINDOWS, "warn", "none"),
    optional("kube_windows_host_process_image", WINDOWS, "mcr.microsoft.com/own/base:v1"),
)
_ADD_ONS = (
    document("KubeProxyConfiguration", {"configSyncPeriod": "10m0s"}, {"iptables": {"masqueradeAll": True}}),
    optional("kube_proxy_mode", ALL, "iptables", "ipvs", "nftables", on_lab=False),
    optional("flannel_version", ALL, "0.29.0", beside=_pinned(_FLANNELD), on_lab=False, network=FLANNEL),
    optional("flannel_cni_version", ALL, "1.9.2-flannel1", on_lab=False, network=FLANNEL),
    optional("github_image_repo", ALL, "quay.io/github", network=FLANNEL),
    optional("calico_version", ALL, "3.31.5", beside=_pinned(_CALICO_MANIFEST), on_lab=False, network=CALICO),
    optional("quay_image_repo", ALL, "quay.example.test", on_lab=False, network=CALICO),
    *(
        optional(f"kube_windows_calico_{name}_image", WINDOWS, f"own.example.test/{name}:1", **_OF_THEIR_CALICO)
        for name in ("node", "cni")
    ),
    Setting("kube_windows_cni_manifests", WINDOWS, ([f"{_FOLDER}/one.yml"], [f"{_FOLDER}/two.yml"]), **_OF_OWN),
    Setting("kube_windows_cni_network", WINDOWS, ("one", "two"), **_OF_OWN),
    optional("kube_windows_cni_source_endpoint", WINDOWS, "source", **_OF_OWN),
    optional("kube_windows_cni_ports", WINDOWS, ["6081/udp"], ["6082/udp"], **_OF_OWN),
)
# The lab has no cloud, and tests/integration/control_plane/test_identity.py takes the certificates on and off there.
_IDENTITY = (
    optional("kubelet_rotate_server_certificates", ALL, True, on_lab=False),
    optional("kubelet_certificate_names", WINDOWS, ["one.example.test"], ["198.51.100.99"], on_lab=False),
    optional("kubelet_csr_approver_image", ALL, "own.example.test/approver:1", on_lab=False),
    optional("cloud_provider", ALL, "external", on_lab=False),
)
SETTINGS = (*_CONTROL_PLANE, *_KUBELETS, *_RUNTIME, *_WINDOWS, *_ADD_ONS, *_IDENTITY)

# A fleet that was built with the first value refuses the second.
REFUSED = (
    optional("kube_pods_subnet", ALL, "10.200.0.0/16"),
    optional("kube_service_addresses", ALL, "10.201.0.0/16"),
    optional("dns_domain", ALL, "other.test"),
    optional("kube_control_plane_endpoint", ALL, "api.example.test:6443"),
    optional("loadbalancer_apiserver", ALL, {"address": "192.0.2.99"}),
    optional(
        "apiserver_loadbalancer_domain_name",
        ALL,
        "api.example.test",
        beside={"loadbalancer_apiserver": {"address": "192.0.2.99"}},
    ),
    optional("kube_network_plugin", ALL, "calico", network=FLANNEL),
    optional("flannel_backend_type", ALL, "host-gw", network=FLANNEL),
    optional("calico_network_backend", ALL, "bird", network=CALICO),
    *(optional("kube_override_hostname", group, "renamed") for group in _OF_WORKERS),
    optional("ip", CONTROL_PLANE, "198.51.100.10"),
    *(Setting("provider_id", group, ("aws:///a/i-1", "aws:///a/i-2")) for group in _OF_WORKERS),
)

# These take plays of their own, and tests/unit/plugin_utils/endpoint compares their changes with a build.
COMPARED_APART = {"kube_vip_address", "kube_vip_enabled", "kube_vip_controlplane_enabled"}

# By the reason why they are no state of the fleet.
NOT_STATE = {
    "which hosts, and how they are reached": "kube_kubeconfig kube_windows_group",
    "where files come from": """
        dl_k8s_io_url github_url kube_checksums kube_bundle kube_bundle_architectures kube_route_versions
        acs_mirror_url
    """,
    "what a run may do": """
        kube_discard_host_edits kubeadm_discard_edits kube_windows_adopt kube_windows_allow_reboot
        kube_windows_min_free_gib kube_allow_bad_release kube_windows_calico_daemonset skip_confirmation
        reset_confirmation kube_reset_without_cluster kube_drain_delete_emptydir_data kube_drain_evict_protected_pods
        kube_abandon_local_volumes kube_drain_delete_unmanaged_pods kube_drain_exempt_budgets
        kube_drain_wait_for_volumes
        kube_ignore_unready_workloads
    """,
    "how a run goes": """
        kube_join_timeout kube_windows_reboot_timeout kube_max_unavailable drain_timeout drain_grace_period
        kube_gate_timeout kube_probe_gate kube_api_outage_timeout kube_claim_timeout kube_canary_pause
        kube_stop_after kube_maintenance kube_maintenance_reason kube_prepull_workloads
        kube_canary_confirm upgrade_node_confirm upgrade_node_pause_seconds kube_before_drain_tasks
        kube_after_uncordon_tasks kube_probe_image kube_probe_timeout kube_probe_pull_timeout kube_linux_reboot_timeout
    """,
    "where a run leaves its copies": """
        kubeconfig_localhost artifacts_dir etcd_backup_prefix etcd_backup_retention_count etcd_backup_fetch_dir
    """,
    "of another playbook": """
        etcd_snapshot
        kube_tasks kube_reboot_only_if_needed
        node reset_nodes kube_report_dir kube_status_timeout kube_status_fail_on kube_windows_encryption_warning
        kube_logs_file_mib kube_logs_host_mib src kube_workload_namespaces kube_windows_update_categories
        kube_windows_update_accept_list kube_windows_update_reject_list kube_windows_update_skip_optional
        kube_windows_update_server kube_windows_update_rounds kube_windows_update_timeout
        kube_linux_update_reject_list kube_linux_update_timeout
    """,
}
