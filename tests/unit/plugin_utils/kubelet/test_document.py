import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.kubelet import document


@pytest.mark.parametrize(
    ("name", "one", "other", "is_same"),
    [
        ("syncFrequency", "90s", "1m30s", True),
        ("syncFrequency", "0s", None, True),
        ("readOnlyPort", 0, None, True),
        ("protectKernelDefaults", False, None, True),
        ("maxPods", 110, None, True),
        ("reservedMemory", [{"limits": {"memory": "1Gi"}}], [{"limits": {"memory": "1024Mi"}}], True),
        ("memorySwap", {}, None, True),
        ("failSwapOn", False, None, False),
        ("healthzPort", 0, None, False),
        ("resolvConf", "", None, False),
        ("enforceNodeAllocatable", [], None, False),
        ("ofANewerRelease", False, None, False),
        ("featureGates", {"A": False}, None, False),
        ("kubeReserved", {"cpu": 1}, {"cpu": "1"}, False),
    ],
)
def test_values_are_compared_by_what_they_mean_to_a_kubelet(name, one, other, is_same):
    assert document.is_same((name,), one, other) == document.is_same((name,), other, one) == is_same


def test_text_stays_text_for_gos_yaml():
    assert document.text_of({"a": "129e6", "b": "y", "c": "1", "d": "10%"}) == "a: '129e6'\nb: 'y'\nc: '1'\nd: 10%\n"
