"""What release 0.1.0 leaves on hosts and in clusters. Later releases must read it: add texts here, and change none."""

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster import tokens
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.node_labels import label_patch
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version

from tests.unit.plugin_utils.windows.host import Host

LEDGER = r"""{
  "format": 1,
  "found": {"C:\\k": ["notes.txt"]},
  "permissions": {"C:\\k": "O:BAG:SYD:AI(A;OICIID;FA;;;SY)"},
  "defender_exclusions": ["C:\\k\\versions\\*\\containerd.exe"]
}"""
RELEASE = r"""{
  "format": 1,
  "node_name": "win-1",
  "address": "192.0.2.21",
  "versions": {
    "kubeadm": "1.33.4", "kubelet": "1.33.4", "kube-log-runner": "1.34.3", "containerd": "2.3.4", "crictl": "1.33.0",
    "flanneld": "0.28.9", "flannel-cni": "1.9.1-flannel3", "cni-plugins": "1.9.1", "kube-proxy": "1.33.4"
  },
  "copies": {"C:\\k\\crictl.exe": "C:\\k\\versions\\crictl-v1.33.0\\crictl.exe"},
  "labels": {"mixedfleet.kubeadm/network": "flannel", "mixedfleet.kubeadm/kube-proxy": "daemonset"},
  "pod_networks": ["flannel.4096"]
}"""
MANIFEST = r"""{
  "format": 1,
  "rollout": "20261225-1",
  "files": {"C:\\k\\config\\release.json": "release.json"},
  "services": {"kubelet": "kubelet.service.json"},
  "restarts_runtime": true
}"""
NODE_ANNOTATIONS = {
    "mixedfleet.kubeadm/inventory": '{"format": 1, "labels": ["rack"], "taints": ["os=windows:NoSchedule"]}'
}
TOKEN_ANNOTATIONS = {"mixedfleet.kubeadm/join": '{"format": 1, "nodes": ["win-1"]}'}


def holding(path, text):
    host = Host()
    host.put(path, text)
    return host.facts()


def test_ledger_is_still_read():
    ledger = holding(r"C:\k\ledger.json", LEDGER).ledger
    assert ledger.found == {r"C:\k": ["notes.txt"]}
    assert ledger.permissions == {r"C:\k": "O:BAG:SYD:AI(A;OICIID;FA;;;SY)"}
    assert ledger.defender_exclusions == [r"C:\k\versions\*\containerd.exe"]


def test_release_is_still_read():
    release = holding(r"C:\k\config\release.json", RELEASE).release
    assert (release.node_name, release.address, release.pod_networks) == ("win-1", "192.0.2.21", ["flannel.4096"])
    assert (release.versions["kubelet"], release.versions["flannel-cni"].tag) == (Version(1, 33, 4), "v1.9.1-flannel3")
    assert release.copies == {r"C:\k\crictl.exe": r"C:\k\versions\crictl-v1.33.0\crictl.exe"}
    assert release.labels["mixedfleet.kubeadm/kube-proxy"] == "daemonset"
    assert holding(r"C:\k\previous\release.json", RELEASE).saved_release == release


def test_way_back_is_still_read():
    saved = holding(r"C:\k\previous\manifest.json", MANIFEST).saved
    assert (saved.rollout, saved.restarts_runtime) == ("20261225-1", True)
    assert (saved.files, saved.services) == (
        {r"C:\k\config\release.json": "release.json"},
        {"kubelet": "kubelet.service.json"},
    )
    assert holding(r"C:\k\switching", "").is_switching


def test_nodes_record_of_our_labels_and_taints_is_still_read():
    metadata = {"resourceVersion": "1", "labels": {"rack": "7", "theirs": "x"}, "annotations": NODE_ANNOTATIONS}
    taints = [{"key": "os", "value": "windows", "effect": "NoSchedule"}]
    patch = label_patch({"metadata": metadata, "spec": {"taints": taints}}, {}, [])
    assert (patch["metadata"]["labels"], patch["spec"]["taints"]) == ({"rack": None}, [])


def test_tokens_record_of_its_nodes_is_still_read():
    assert tokens.is_only_for({"metadata": {"annotations": TOKEN_ANNOTATIONS}}, ["win-1"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('{"format": 999}', "newer release"),
        *((text, "damaged") for text in ("", "[]", RELEASE[:50], '{"format": 1}', RELEASE.replace("1.33.4", "x"))),
    ],
    ids=range(6),
)
def test_file_from_the_future_or_a_damaged_one_is_refused_by_name(text, said):
    with pytest.raises(Refusal, match=rf"release\.json .*{said}"):
        assert holding(r"C:\k\config\release.json", text).release
