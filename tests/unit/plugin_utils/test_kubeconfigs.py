"""Hosts hold these texts, so another byte in one would show as a change."""

import json

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Cluster
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs.kubeadm import kubeconfig
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.programs.kubeadm import discovery_kubeconfig

CLUSTER = Cluster(Version(1, 34, 3), FleetVersions({}, {}), "https://api:6443", "CA")
SERVER = {"server": "https://api:6443", "certificate-authority-data": "Q0E="}
HEAD = {"apiVersion": "v1", "kind": "Config"}


def test_both_systems_discover_the_cluster_by_its_address_and_ca_alone():
    document = {**HEAD, "clusters": [{"name": "", "cluster": SERVER}]}
    assert kubeconfig(CLUSTER) == json.dumps(document, indent=1) + "\n"
    assert discovery_kubeconfig(CLUSTER) == json.dumps(document, indent=2) + "\n"


def test_kubelet_asks_for_a_certificate_with_the_token():
    document = {
        **HEAD,
        "clusters": [{"name": "cluster", "cluster": SERVER}],
        "users": [{"name": "bootstrap", "user": {"token": "a.b"}}],
        "contexts": [{"name": "bootstrap", "context": {"cluster": "cluster", "user": "bootstrap"}}],
        "current-context": "bootstrap",
    }
    assert kubeconfig(CLUSTER, "a.b") == json.dumps(document, indent=1) + "\n"
