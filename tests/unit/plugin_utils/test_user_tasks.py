import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.user_tasks import task_problems


@pytest.mark.parametrize(
    ("document", "problem"),
    [
        (None, "holds no task"),
        ({"name": "No dash", "ping": None}, "not a list of tasks"),
        (["reboot"], "not a list of tasks"),
        ([{"hosts": "all", "tasks": []}], "is a playbook"),
        ([{"ansible.builtin.import_playbook": "site.yml"}], "is a playbook"),
        ([{"block": [{"ping": None}], "rescue": [{"ansible.builtin.meta": "end_host"}]}], "meta: end_host"),
    ],
)
def test_file_that_cannot_be_rolled_out_is_refused(document, problem):
    (found,) = task_problems(document)
    assert problem in found


def test_other_tasks_are_left_to_ansible():
    assert list(task_problems([{"meta": "reset_connection"}, {"block": "wrong"}, {"my.own.hosts": {}}])) == []
