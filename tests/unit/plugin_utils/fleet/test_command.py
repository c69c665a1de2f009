import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.command import command_name


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ((None, {}), ("all,!win-3", {"drain_timeout": "1h", "awx_job_id": 7}), True),
        (("a,b", {"x": 1, "y": 2}), ("b:a", {"y": 2, "x": 1}), True),
        ((None, {}), ("win-1", {}), False),
        ((None, {}), (None, {"kube_reboot_only_if_needed": "true"}), False),
        ((None, {"kube_tasks": "a.yml"}), (None, {"kube_tasks": "b.yml"}), False),
        (("web[0:2]", {}), ("web[0:3]", {}), False),
        ((None, {"driver": "550"}), (None, {"driver": "560"}), False),
    ],
)
def test_a_remedy_does_not_make_another_command_but_other_hosts_or_own_variables_do(first, second, is_same):
    assert (command_name("reboot", *first) == command_name("reboot", *second)) == is_same
