"""A control plane goes back to the snapshot that its upgrade took, and the fleet is made whole. Keep the order."""

from __future__ import annotations

import pytest

from tests.integration.linux_hosts import QUICK_UPGRADE, is_in_service, kubelet_version, run_pod, sh, variables
from tests.integration.restoring import RESTORE, config_maps
from tests.lab.settings import kubeadm_documents

pytestmark = pytest.mark.slow
LAB = ("--linux", "1", "--windows", "1", "--version", "1.33.4")
UPGRADE = variables(
    kube_version="1.34.3",
    kubeadm_extra_config=[*kubeadm_documents(), QUICK_UPGRADE],
    skip_confirmation=True,
    kube_probe_gate=False,
)


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    return variables(etcd_backup_fetch_dir=str(tmp_path_factory.mktemp("copies")))


def test_the_fleet_is_upgraded_and_a_windows_host_joins(lab, copies):
    lab.kubectl("create", "configmap", "before")
    lab.playbook("cluster.yml", UPGRADE, copies).succeeded()
    lab.kubectl("create", "configmap", "later")

    assert {kubelet_version(lab, host) for host in lab.hosts()} == {"v1.34.3"}


def test_the_control_plane_is_back_at_its_release_without_the_lock_and_the_others_are_named(lab):
    play = lab.playbook(*RESTORE, UPGRADE, variables(etcd_snapshot="latest")).succeeded()

    assert config_maps(lab) == {"before"}
    assert '"v1.33.4"' in lab.kubectl("get", "--raw=/version")
    assert sh(lab, "cp-1", "kubelet --version") == "Kubernetes v1.33.4"
    assert "mixedfleet-rollout" not in lab.kubectl("get", "configmaps", "--namespace=kube-system")
    assert play.says("linux-1: upgraded since, from 1.33.4 to 1.34.3")
    assert play.says("win-1: joined since")
    assert play.says("Now run cluster.yml -e kube_version=1.34.3")


def test_a_bare_host_gets_the_snapshots_release_whatever_the_inventory_says(lab, copies):
    lab.reimage("cp-1")

    lab.playbook(*RESTORE, UPGRADE, copies, variables(etcd_snapshot="latest")).succeeded()

    assert config_maps(lab) == {"before"}
    assert (kubelet_version(lab, "cp-1"), is_in_service(lab, "cp-1")) == ("v1.33.4", True)
    assert "kubelet-client-current.pem" in sh(lab, "cp-1", "cat /etc/kubernetes/kubelet.conf")


def test_cluster_yml_makes_the_fleet_whole(lab):
    lab.playbook("cluster.yml", UPGRADE).succeeded()

    assert {(kubelet_version(lab, host), is_in_service(lab, host)) for host in lab.hosts()} == {("v1.34.3", True)}
    assert run_pod(lab, "restored", "linux-1")
