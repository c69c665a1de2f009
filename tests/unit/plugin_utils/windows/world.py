"""Builders for a cluster and its certificates."""

import hashlib
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Cluster, Network
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

NOW = 1_800_000_000
ADDRESS = "192.0.2.21"
TOKEN = "abc123.0123456789abcdef"
VXLAN = {"Type": "vxlan", "VNI": 4096, "Port": 4789}


def _key(name):
    return Ed25519PrivateKey.from_private_bytes(hashlib.sha256(name.encode()).digest())


@cache
def certificate(name, expires=NOW + 86400):
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    validity = datetime.fromtimestamp(0, UTC), datetime.fromtimestamp(expires, UTC)
    builder = x509.CertificateBuilder(subject, subject, _key(name).public_key(), 1, *validity)
    return builder.sign(_key(name), None).public_bytes(Encoding.PEM).decode()


@cache
def pin(name):
    public_key = _key(name).public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    return "sha256:" + hashlib.sha256(public_key).hexdigest()


def flannel(backend, **config):
    return Network(
        "flannel", "kube-flannel/kube-flannel-cfg", {"Network": "10.244.0.0/16", "Backend": backend, **config}
    )


def cluster(version="1.33.4", **fields):
    """One that can take Windows nodes, and has none yet."""
    usual = Cluster(
        version=Version.parse(version),
        versions=FleetVersions({"cp-1": Version.parse(version)}),
        api_server="https://192.0.2.10:6443",
        ca_certificate=certificate("our CA"),
        ca_hashes=[pin("our CA")],
        service_cidr="10.96.0.0/12",
        pod_cidr="10.244.0.0/16",
        dns_address="10.96.0.10",
        network=flannel(VXLAN),
    )
    return replace(usual, **fields)


def cluster_with_node(version="1.33.4", *, works=True, busy=False, **node):
    """One that holds the Node win-1."""
    return cluster(
        version,
        nodes={"win-1": Node("win-1", **{"os": "windows", "address": ADDRESS, "ready": works, **node})},
        node_problems={} if works else {"win-1": ["the Node is not Ready"]},
        troubled_nodes_with_workloads=["win-1"] if busy else [],
    )
