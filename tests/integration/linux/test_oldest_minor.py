"""A mixed fleet at the oldest minor that the collection supports, on the containerd of its day."""

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release import releases

from tests.integration.linux_hosts import is_in_service, variables
from tests.integration.upgrading import nodes, versions
from tests.lab.layout import ALL_VERSIONS

pytestmark = pytest.mark.slow

OLDEST, NEXT = ALL_VERSIONS[:2]
LAB = ("--bare", "--version", OLDEST, "--containerd", "1", "--windows", "1")
FLEET = ("cp-1", "linux-1", "win-1")


def test_fleet_is_built_and_joined_at_the_oldest_minor(lab):
    assert OLDEST.startswith(f"{releases.OLDEST.minor_line}.")

    lab.playbook("cluster.yml", variables(kube_version=OLDEST)).succeeded()

    assert versions(lab, "") == dict.fromkeys(FLEET, f"v{OLDEST}")
    assert all(is_in_service(lab, name) for name in FLEET)
    assert nodes(lab)["linux-1"]["status"]["nodeInfo"]["containerRuntimeVersion"].startswith("containerd://1.7.")
    assert lab.playbook("cluster.yml", variables(kube_version=OLDEST)).succeeded().changed == set()


def test_it_is_upgraded_to_the_next(lab):
    lab.playbook("upgrade-cluster.yml", variables(kube_version=NEXT, skip_confirmation=True)).succeeded()

    assert versions(lab, "") == dict.fromkeys(FLEET, f"v{NEXT}")
    assert all(is_in_service(lab, name) for name in FLEET)
