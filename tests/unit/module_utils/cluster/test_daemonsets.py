import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.daemonsets import DaemonSet

OS = "kubernetes.io/os"
WINDOWS = {OS: "windows", "kubernetes.io/arch": "amd64", "cores": "8"}


def daemonset(name="agent", **pod):
    spec = {"selector": {"matchLabels": {"app": name}}, "template": {"spec": {"containers": [{"name": name}], **pod}}}
    return DaemonSet.from_api({"metadata": {"namespace": "kube-system", "name": name}, "spec": spec})


def affinity(*terms):
    fields = ("key", "operator", "values")
    written = [{"matchExpressions": [dict(zip(fields, item, strict=False)) for item in term]} for term in terms]
    required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": written}}
    return {"affinity": {"nodeAffinity": required}}


@pytest.mark.parametrize(
    ("pod", "lands"),
    [
        ({}, True),
        ({"nodeSelector": {OS: "linux"}}, False),
        ({"nodeSelector": {"beta.kubernetes.io/os": "linux"}}, False),
        ({"nodeSelector": {"beta.kubernetes.io/os": "windows"}}, True),
        (affinity([(OS, "In", ["linux"])]), False),
        (affinity([(OS, "NotIn", ["windows"])]), False),
        (affinity([("absent", "NotIn", ["x"])]), True),
        (affinity([(OS, "In", ["linux"])], [("cores", "Exists")]), True),
        (affinity([(OS, "In", ["windows"]), ("cores", "DoesNotExist")]), False),
        (affinity([("cores", "Gt", ["7"])]), True),
        (affinity([("cores", "Lt", ["8"])]), False),
        (affinity([("absent", "Lt", ["8"])]), False),
        (affinity([]), False),
    ],
)
def test_selectors_and_affinity_are_judged_as_the_scheduler_does(pod, lands):
    assert daemonset(**pod).lands_on(WINDOWS) is lands


@pytest.mark.parametrize(
    ("toleration", "lands"),
    [
        ({"operator": "Exists"}, True),
        ({"key": "os", "operator": "Exists"}, True),
        ({"key": "os", "value": "windows", "effect": "NoSchedule"}, True),
        ({"key": "os", "value": "Windows"}, False),
        ({"key": "other", "operator": "Exists"}, False),
        ({"operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5}, False),
    ],
)
def test_taint_keeps_off_whatever_does_not_tolerate_it(toleration, lands):
    assert daemonset(tolerations=[toleration]).lands_on(WINDOWS, ["os=windows:NoSchedule"]) is lands


def test_cordon_and_soft_taints_keep_no_daemonset_off():
    assert daemonset().lands_on(WINDOWS, ["node.kubernetes.io/unschedulable:NoSchedule", "a=b:PreferNoSchedule"])


@pytest.mark.parametrize(
    ("pod", "strays"),
    [
        ({}, True),
        (affinity([(OS, "In", ["linux"])]), False),
        ({"nodeSelector": {OS: "windows"}}, False),
        ({"os": {"name": "windows"}}, False),
        ({"securityContext": {"windowsOptions": {"hostProcess": True}}}, False),
        ({"securityContext": {"windowsOptions": {}}}, True),
        ({"securityContext": {"windowsOptions": {"hostProcess": False, "runAsUserName": ""}}}, True),
    ],
)
def test_only_a_linux_daemonset_that_selects_no_system_strays(pod, strays):
    assert daemonset(**pod).strays_onto_windows is strays


@pytest.mark.parametrize(
    ("name", "provides"),
    [
        ("kube-proxy", "kube-proxy"),
        ("kube-proxy-windows", "kube-proxy"),
        ("kube-flannel", "flannel"),
        ("kube-flannel-ds", "flannel"),
        ("flannel-windows", "flannel"),
        ("calico-node", "calico"),
        ("cilium", "cilium"),
        ("node-exporter", None),
    ],
)
def test_network_daemonsets_are_known_by_name(name, provides):
    assert daemonset(name).provides == provides
