import json
import subprocess
import sys

import pytest

from tools.environment import REPOSITORY

# In a process of its own, since Ansible's loader takes over the import of collections.
PRINT_SPECS = """
import json, sys
from ansible.plugins.loader import init_plugin_loader
init_plugin_loader([sys.argv[1]])
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.playbook.arguments import argument_spec
print(json.dumps({name: argument_spec(name) for name in sys.argv[2:]}))
"""


@pytest.fixture(scope="module")
def specs():
    names = [path.stem for path in REPOSITORY.glob("plugins/action/*.py")]
    command = [sys.executable, "-c", PRINT_SPECS, str(REPOSITORY / "collections"), *names]
    return json.loads(subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=True).stdout)


def test_every_action_documents_only_what_means_the_same_in_a_spec(specs):
    keys = {key for spec in specs.values() for option in spec.values() for key in option}
    assert keys == {"type", "elements", "required", "default", "choices"}


def test_module_can_require_the_option_of_a_fragment(specs):
    assert specs["win_kubeadm_join"]["cluster"] == {"type": "dict", "required": True}
    assert specs["win_kubeadm_reset"]["cluster"] == {"type": "dict"}


def test_explained_choices_become_a_list(specs):
    assert specs["kube_claims"]["state"]["choices"] == ["kept", "held"]
