"""A module that an action plugin of ours runs heeds Ansible's keywords as if it ran by itself. This needs no lab."""

import json
import sys
from pathlib import Path

import pytest

from tests.integration.local_runs import run_locally

WITH_PROGRESS, SKEW_CHECK = "mixedfleet.kubeadm.with_progress", "mixedfleet.kubeadm.kube_skew_check"
# Like dnf's action plugin, it leaves its folder on the host for Ansible to remove.
UNTIDY_ACTION = """
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        return {"folder": self._make_tmp_path()}
"""
TALKING_MODULE = """#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({"lines": {"type": "list"}})
module.exit_json(log_lines=module.params["lines"])
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("play")
    tasks = {
        "defaulted": {WITH_PROGRESS: {"module": "ansible.builtin.ping"}},
        "overridden": {WITH_PROGRESS: {"module": "ansible.builtin.ping", "arguments": {"data": "own"}}},
        "checked": {
            WITH_PROGRESS: {"module": "ansible.builtin.command", "arguments": {"argv": ["true"]}},
            "check_mode": True,
        },
        "untidy": {WITH_PROGRESS: {"module": "untidy"}},
        "left": {"stat": {"path": "{{ untidy.folder }}"}},
        "retried": {SKEW_CHECK: {"kubeconfig": str(folder / "absent")}, "retries": 2, "delay": 0},
        "detached": {SKEW_CHECK: {"apiservers": {"cp-1": "1.34.3"}}, "async": 600, "poll": 1},
    }
    keep = {"copy": {"dest": str(folder / "results"), "content": f"{{{{ [{', '.join(tasks)}] | to_json }}}}"}}
    play = {
        "hosts": "localhost",
        "gather_facts": False,
        "ignore_errors": True,
        "vars": {
            "word": "default",
            "ansible_async_dir": str(folder / "async"),
            # Ansible's async cannot start an interpreter with a space in its path, as one in a clone may have.
            "ansible_python_interpreter": str(Path(sys.executable).resolve()),
        },
        "module_defaults": {"ping": {"data": "{{ word }}"}},
        "tasks": [*({**task, "register": name} for name, task in tasks.items()), keep],
    }
    (folder / "play.json").write_text(json.dumps([play]))
    (folder / "action_plugins").mkdir()
    (folder / "action_plugins/untidy.py").write_text(UNTIDY_ACTION)
    run_locally("--inventory=,", folder / "play.json").succeeded()
    return dict(zip(tasks, json.loads((folder / "results").read_text()), strict=True))


def test_module_defaults_apply_and_give_way_to_the_tasks_own_arguments(results):
    assert (results["defaulted"]["ping"], results["overridden"]["ping"]) == ("default", "own")


def test_check_mode_reaches_the_module(results):
    assert results["checked"]["skipped"]


def test_no_temporary_folder_stays_on_the_host(results):
    assert not results["left"]["stat"]["exists"]


def test_second_try_reaches_the_module_again(results):
    assert results["retried"]["attempts"] == 2
    assert "api_unavailable" in results["retried"], results["retried"]["msg"]


def test_skew_check_runs_with_async(results):
    assert results["detached"].get("violations") == [], results["detached"]


def test_routed_module_shows_its_lines_for_the_log_unless_the_task_is_secret(tmp_path):
    collection = tmp_path / "collections/ansible_collections/some/other"
    files = {
        "meta/runtime.yml": json.dumps({"plugin_routing": {"modules": {"talk": {"action_plugin": WITH_PROGRESS}}}}),
        "plugins/modules/talk.py": TALKING_MODULE,
    }
    for name, text in files.items():
        (collection / name).parent.mkdir(parents=True)
        (collection / name).write_text(text)
    tasks = [
        {"some.other.talk": {"lines": ["First line", "  second line"]}},
        {"some.other.talk": {"lines": ["sesame"]}, "no_log": True},
    ]
    (tmp_path / "play.json").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": tasks}]))
    output = run_locally("--inventory=,", tmp_path / "play.json").succeeded().output
    assert "\nFirst line\n  second line\n" in output
    assert "sesame" not in output
