from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Cluster
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump, load
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.action import slimmed
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs.kubeadm import upgrade_document
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.remote import cause_of

from tests.unit.plugin_utils.linux.test_situation import NODE, V, site

ROLES = Path(__file__).resolve().parents[4] / "roles"


@pytest.mark.parametrize(
    ("printed", "cause"),
    [
        ({"module_stderr": "FileNotFoundError: [Errno 2] No usable temporary directory found in ['/tmp']"}, "is full"),
        ({"module_stdout": "OSError: [Errno 28] No space left on device"}, "is full"),
        ({"module_stderr": "sudo: a password is required\n"}, "no JSON\nsudo: a password is required"),
        ({"module_stdout": "SyntaxError: future feature annotations is not defined"}, "no JSON\nSyntaxError"),
        ({}, "no JSON"),
    ],
)
def test_a_module_that_could_not_start_is_explained(printed, cause):
    assert cause in cause_of({"msg": "no JSON", **printed})


def test_the_upgrade_on_a_host_still_knows_of_windows_nodes_and_spares_them_kubeadms_trial_job():
    nodes = [replace(NODE, name=f"{system}-{n}", os=system) for system in ("windows", "linux") for n in range(9)]
    whole = site(*nodes)

    sent = replace(whole, cluster=load(Cluster, slimmed(dump(whole.cluster))))

    assert len(sent.cluster.nodes) == 2
    assert upgrade_document(sent, V("1.34.3"), {})["apply"]["ignorePreflightErrors"] == ["CreateJob"]


def test_the_tasks_that_run_kubeadms_upgrade_are_given_the_cluster():
    upgrade = yaml.safe_load((ROLES / "control_plane/tasks/upgrade.yml").read_text())[1]["block"][-1]["block"][-1]
    (switch,) = yaml.safe_load((ROLES / "linux_node/tasks/switch.yml").read_text())

    assert "cluster" in upgrade["mixedfleet.kubeadm.kubeadm_host"]
    assert "cluster" in switch["mixedfleet.kubeadm.kubeadm_host"]
