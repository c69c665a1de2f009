import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.kubelet.settings import KubeletSettings


def read(**variables):
    return read_settings(KubeletSettings, variables)


def test_kubesprays_empty_defaults_set_nothing():
    settings = read(kube_reserved=False, eviction_hard={}, kube_feature_gates=[], kubelet_config_extra_args={})
    assert settings.named_kubelet_fields(is_linux=True) == settings.overriding_kubelet_fields() == {}


def test_amount_is_text_and_counts_without_its_switch():
    settings = read(kube_cpu_reserved=0.5, system_pid_reserved=1000, kubelet_max_pods="200")
    expected = {"maxPods": 200, "kubeReserved": {"cpu": "0.5"}, "systemReserved": {"pid": "1000"}}
    assert settings.named_kubelet_fields(is_linux=True) == expected


def test_switch_brings_kubesprays_other_amounts_on_linux_only():
    settings = read(system_reserved=True, system_cpu_reserved="1")
    usual = {"memory": "512Mi", "ephemeral-storage": "500Mi", "pid": "1000"}
    assert settings.named_kubelet_fields(is_linux=True) == {"systemReserved": {"cpu": "1", **usual}}
    assert settings.named_kubelet_fields(is_linux=False) == {"systemReserved": {"cpu": "1"}}


def test_control_plane_has_its_own_thresholds_if_there_are_any():
    common, own = {"memory.available": "1Gi"}, {"nodefs.available": "5%"}
    both = read(eviction_hard=common, eviction_hard_control_plane=own)
    assert both.named_kubelet_fields(is_linux=True, is_control_plane=True) == {"evictionHard": own}
    assert both.named_kubelet_fields(is_linux=True) == {"evictionHard": common}
    one = read(eviction_hard=common)
    assert one.named_kubelet_fields(is_linux=True, is_control_plane=True) == {"evictionHard": common}


def test_kubelets_gates_replace_the_common_ones_and_win_over_extra_args():
    extra = {"featureGates": {"B": True, "C": True}}
    settings = read(kube_feature_gates=["A=true"], kubelet_feature_gates=["B=False"], kubelet_config_extra_args=extra)
    assert settings.overriding_kubelet_fields() == {"featureGates": {"B": False, "C": True}}
    assert read(kube_feature_gates="A=true,B=false").overriding_kubelet_fields() == {
        "featureGates": {"A": True, "B": False}
    }


def test_flags_may_be_written_as_for_a_shell():
    flags = ["--v 2", "--a=1 --b", r"--root-dir=D:\my pods"]
    assert read(kubelet_custom_flags=flags).kubelet_custom_flags == ["--v=2", "--a=1", "--b", r"--root-dir=D:\my pods"]


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("kubelet_max_pods", 0),
        ("kube_memory_reserved", "1GB"),
        ("system_cpu_reserved", -1),
        ("kube_feature_gates", ["A"]),
        ("eviction_hard", "memory.available<1Gi"),
    ],
)
def test_bad_value_is_refused_by_name(name, value):
    with pytest.raises(Refusal, match=f"^{name} .* Write "):
        read(**{name: value})
