from dataclasses import replace

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.daemonsets import DaemonSet
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.health import NetworkPods
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node, Pod

WINDOWS = {"kubernetes.io/os": "windows"}
NODE = Node("win-1", os="windows", labels=WINDOWS)
PROXY = DaemonSet("kube-windows", "kube-proxy-windows", node_selector=WINDOWS, for_windows=True)
POD = Pod("kube-windows", "proxy-1", "win-1", owner_kind="DaemonSet", owner_name=PROXY.name)


def problems(*pods, node=NODE, daemonsets=(PROXY,)):
    return NetworkPods(daemonsets, pods).problems(node)


def test_ready_node_with_its_network_pods_works():
    assert problems(POD) == []


def test_ready_node_does_not_work_without_a_pod_of_its_own():
    for pod in (replace(POD, node="win-2"), replace(POD, deleting=True), replace(POD, namespace="other")):
        assert problems(pod) == ["DaemonSet kube-windows/kube-proxy-windows has no pod on it"]


def test_every_reason_is_given_in_the_kubelets_words():
    node = replace(NODE, ready=False, ready_message="cni plugin not initialized")
    first, second = problems(replace(POD, ready=False, trouble="ErrImagePull"), node=node)
    assert "cni plugin not initialized" in first
    assert "kube-windows/proxy-1 is not ready: ErrImagePull" in second


def test_linux_daemonsets_and_other_peoples_never_hold_a_windows_node_up():
    others = (DaemonSet("kube-system", "kube-proxy"), DaemonSet("monitoring", "exporter", for_windows=True))
    assert problems(POD, daemonsets=(PROXY, *others)) == []


def test_crashing_pod_is_explained_by_its_last_exit():
    status = {
        "restartCount": 3,
        "state": {"waiting": {"reason": "CrashLoopBackOff"}},
        "lastState": {"terminated": {"exitCode": 1, "message": "network not found"}},
    }
    raw = {"metadata": {"namespace": "a", "name": "b"}, "spec": {"containers": [{}]}}
    pod = Pod.from_api({**raw, "status": {"containerStatuses": [status]}})
    assert (pod.ready, pod.restarts, pod.trouble) == (False, 3, "it exited with code 1. network not found")


def test_node_that_has_reported_nothing_is_not_ready():
    assert problems(node=Node.from_api({"metadata": {"name": "win-1"}})) == [
        "the Node is not Ready: it has reported nothing"
    ]
