import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.fleet_versions import fleet_from
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node, Pod
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version, image_version

OLD, NEW = Version(1, 33, 4), Version(1, 34, 3)


def static_pod(component, node, version, owner="Node"):
    image = f"registry.k8s.io/{component}:{version.tag}"
    return Pod("kube-system", component, node, owner_kind=owner, image=image, labels={"component": component})


def proxy_pod(node, image, **fields):
    return Pod("kube-system", "p", node, owner_kind="DaemonSet", owner_name="kube-proxy", image=image, **fields)


@pytest.mark.parametrize(
    ("image", "version"),
    [
        ("mirror.example:5000/kube-proxy:v1.33.4", OLD),
        (f"kube-proxy:v1.33.4-calico-hostprocess@sha256:{'0' * 64}", OLD),
        (f"kube-proxy@sha256:{'0' * 64}", None),
        ("mirror.example:5000/kube-proxy", None),
    ],
)
def test_version_is_read_from_an_images_tag(image, version):
    assert image_version(image) == version


def test_every_api_server_counts_and_not_only_the_one_that_answered():
    pods = [
        static_pod("kube-apiserver", "cp-1", NEW),
        static_pod("kube-apiserver", "cp-2", OLD),
        static_pod("kube-scheduler", "cp-1", NEW),
        static_pod("kube-controller-manager", "cp-2", OLD),
        static_pod("kube-apiserver", "linux-1", Version(1, 20, 0), owner="ReplicaSet"),
    ]
    fleet = fleet_from([], pods, NEW)
    assert fleet.apiservers == {"cp-1": NEW, "cp-2": OLD}
    assert (fleet.schedulers, fleet.controller_managers) == ({"cp-1": NEW}, {"cp-2": OLD})


def test_api_server_that_answered_counts_even_where_no_pod_shows_it():
    assert fleet_from([], [], NEW).oldest_apiserver == NEW
    assert fleet_from([], [static_pod("kube-apiserver", "cp-1", OLD)], NEW).newest_apiserver == NEW


def test_kube_proxy_is_read_from_its_pod_except_on_our_nodes_where_it_follows_the_kubelet():
    ours = Node("win-1", kubelet=OLD.tag, labels={"mixedfleet.kubeadm/kube-proxy": "daemonset"})
    nodes = [ours, Node("linux-1", kubelet=OLD.tag), Node("linux-2", kubelet=OLD.tag), Node("unreported")]
    pods = [
        proxy_pod("win-1", "base-image:v1.0.0"),
        proxy_pod("linux-1", "kube-proxy:v1.34.3"),
        proxy_pod("linux-1", "kube-proxy:v1.33.4", deleting=True),
    ]
    proxies = {name: node.kube_proxy for name, node in fleet_from(nodes, pods, NEW).nodes.items()}
    assert proxies == {"win-1": OLD, "linux-1": NEW, "linux-2": None}
