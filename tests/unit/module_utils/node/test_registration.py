import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.node import registration


@pytest.mark.parametrize("name", ["win-1", "1a", "win-1.corp.example", "a" * 63])
def test_dns_names_are_node_names(name):
    assert registration.is_node_name(name)


@pytest.mark.parametrize("name", ["", "WIN-1", "win_1", "-win", "win-", "a..b", "win 1", "win-1\n", "a" * 64])
def test_other_names_are_not(name):
    assert not registration.is_node_name(name)


@pytest.mark.parametrize(
    "written",
    [
        {"a.example/gpu": True, "rack": 7, "role": None},
        ["a.example/gpu=true", "rack = 7", "role"],
        "a.example/gpu=true, rack=7, role=",
    ],
)
def test_labels_may_be_a_mapping_a_list_or_text(written):
    assert registration.labels(written) == {"a.example/gpu": "true", "rack": "7", "role": ""}


@pytest.mark.parametrize(
    "written",
    [{"a b": "c"}, {"a/b/c": "d"}, {"a": "b,c=d"}, {"a": 'b" --x'}, {"a": "b" * 64}, {"a": 1.10}, {"a": ["b"]}],
)
def test_label_that_the_api_would_refuse_or_that_lost_a_digit_is_refused(written):
    with pytest.raises(ValueError, match=r"has the key|gives a the value|in quotes"):
        registration.labels(written)


def test_taints_may_lack_a_value():
    taints = ["os=windows:NoSchedule", "a.example/b:NoExecute", "c=:PreferNoSchedule"]
    assert registration.taints(taints) == registration.taints(",".join(taints)) == taints


@pytest.mark.parametrize("taint", ["os=windows", "os=windows:Never", ":NoSchedule", "a=b c:NoSchedule"])
def test_malformed_taint_is_refused_with_the_right_form(taint):
    with pytest.raises(ValueError, match="Write key=value:Effect"):
        registration.taints([taint])


def test_two_values_for_one_key_and_effect_are_refused():
    with pytest.raises(ValueError, match="keep one"):
        registration.taints(["a=1:NoSchedule", "a=2:NoSchedule"])


@pytest.mark.parametrize(
    ("key", "allowed"),
    [
        ("rack", True),
        ("notkubernetes.io/a", True),
        ("topology.kubernetes.io/zone", True),
        ("node.kubernetes.io/pool", True),
        ("a.kubelet.kubernetes.io/b", True),
        ("node-role.kubernetes.io/worker", False),
        ("node-restriction.kubernetes.io/a", False),
        ("kubernetes.io/role", False),
        ("a.k8s.io/b", False),
    ],
)
def test_kubelet_is_given_only_labels_that_it_does_not_exit_on(key, allowed):
    assert registration.kubelet_may_set(key) is allowed
