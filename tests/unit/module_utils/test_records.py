import json

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.daemonsets import DaemonSet
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.scheduling import Requirement, Toleration
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Cluster, Network
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump, load
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions, NodeVersions
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version


def test_cluster_snapshot_survives_the_trip_between_tasks():
    vendor = Version(1, 33, 4, "+rke2r1")
    affinity = [[Requirement("kubernetes.io/os", "In", ["linux"])]]
    cluster = Cluster(
        version=Version(1, 33, 4),
        versions=FleetVersions({"cp-1": vendor}, {"a": NodeVersions(vendor), "b": NodeVersions(vendor, vendor)}),
        network=Network("flannel", "kube-flannel/cfg", {"Backend": {"VNI": 4096}}),
        daemonsets=[DaemonSet("a", "b", affinity=affinity, tolerations=[Toleration(operator="Exists")])],
        nodes={"a": Node("a", taints=["os=windows:NoSchedule"])},
    )
    loaded = load(Cluster, json.loads(json.dumps(dump(cluster))))
    assert loaded == cluster
    assert loaded.versions.nodes["b"].kube_proxy.suffix == "+rke2r1"


def test_unknown_keys_are_ignored_and_missing_ones_keep_their_defaults():
    assert load(Node, {"name": "win-1", "added_later": 1}) == Node("win-1")
