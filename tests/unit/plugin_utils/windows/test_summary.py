from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import CRI_SOCKET, Node
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs, layout

from tests.unit.plugin_utils.windows.host import Host
from tests.unit.plugin_utils.windows.world import cluster, cluster_with_node


def test_runtime_annotation_is_asked_for_only_where_the_node_has_lost_it(node):
    kept = Node.from_api({"metadata": {"name": "win-1", "annotations": {CRI_SOCKET: "npipe:"}}}).annotations
    assert jobs.summary(node.situation(cluster_with_node(annotations=kept))).cri_socket is None
    assert jobs.summary(node.situation(cluster_with_node())).cri_socket == layout.CONTAINERD_PIPE


def test_archives_and_images_to_pull_ahead_are_counted():
    archives = [{"url": "https://files.example/core.tar", "sha256": "a" * 64}]
    situation = Host().situation(
        cluster(), kube_windows_image_archives=archives, kube_windows_prepull_images=["registry.example/app:1"]
    )
    assert jobs.summary(situation, jobs.wanted_for_join(situation)).slow_images == 2
