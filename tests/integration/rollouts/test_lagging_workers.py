"""Workers of both systems that are two minors behind the control plane."""

import pytest

from tests.integration.upgrading import cordoned, versions

pytestmark = pytest.mark.slow
LAB = ("--version", "1.34.3", "--worker-version", "1.32.3", "--linux", "1", "--windows", "1")


def test_they_go_by_way_of_a_release_between_that_the_mirror_has(lab):
    lab.playbook("join-windows.yml", "-e", "kube_version=1.32.3").succeeded()

    lacking = lab.playbook("upgrade-cluster.yml")
    assert ("linux-1" in lacking.failed, lacking.says("v1.33.0")) == (True, True)
    assert {versions(lab, "")[name] for name in ("linux-1", "win-1")} == {"v1.32.3"}

    play = lab.playbook("upgrade-cluster.yml", "-e", "kube_route_versions=1.33.4").succeeded()
    assert play.says("by way of kubeadm 1.33.4")
    assert (set(versions(lab, "").values()), cordoned(lab, "")) == ({"v1.34.3"}, [])
    assert lab.exec("linux-1", "ls", "/opt/mixedfleet/releases").split() == ["v1.32.3", "v1.34.3"]
