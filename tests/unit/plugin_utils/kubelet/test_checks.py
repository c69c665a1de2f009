import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.kubelet import checks, flags


def problems(configuration, *words):
    return "\n".join(checks.problems(flags.in_effect(configuration, flags.parsed(words)), {"memory": 2**31}))


@pytest.mark.parametrize(
    ("configuration", "words", "said"),
    [
        ({"kubeReserved": {"gpu": "1"}}, (), "Write one of: cpu, memory"),
        ({"kubeReserved": {"cpu": 1}}, (), "as text"),
        ({}, ("--system-reserved=cpu=1,memory=lots",), "systemReserved.memory is 'lots'"),
        ({"evictionHard": {"nodefs.available": "110%"}}, (), "Write a share"),
        ({"evictionHard": {"nodefs.available": "0"}}, (), "Write a share"),
        ({}, ("--eviction-soft", "memory.available<1Gi"), "needs a time"),
        ({"cpuManagerPolicy": "Static"}, (), "Did you mean static?"),
        ({"cpuManagerPolicy": "static"}, (), "Set kube_cpu_reserved"),
        ({"memoryManagerPolicy": "Static"}, (), "needs reservedMemory"),
        ({"kubeReserved": {"memory": "1.5Gi"}, "evictionHard": {"memory.available": "1G"}}, (), "Reserve less"),
    ],
)
def test_what_a_kubelet_would_exit_on_is_named(configuration, words, said):
    assert said in problems(configuration, *words)


def test_settings_that_work_pass_also_where_flags_supply_a_part():
    configuration = {
        "cpuManagerPolicy": "static",
        "evictionHard": {"nodefs.available": "0%", "memory.available": "1e8"},
        "evictionSoft": {"memory.available": "1Gi"},
    }
    assert not problems(configuration, "--reserved_cpus=0", "--eviction-soft-grace-period=memory.available=1m")
