import json

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.envelope import seal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import Query
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import remote

from tests.unit.plugin_utils.linux.test_situation import site


def test_host_on_which_tasks_do_not_run_as_root_is_refused():
    def execute(arguments):
        facts = {"hostname": "web-1", "is_root": False}
        return {"answer": seal({"facts": facts}, json.loads(arguments["request"])["key"])}

    with pytest.raises(Refusal, match="do not run as root"):
        remote.read(execute, site(), Query(), locks=False)
