"""Three control-plane hosts, whose etcd members need each other."""

import time

import pytest

from tests.integration import certificates as own
from tests.integration.certificates import PLAYBOOK, days_left, leaves, play
from tests.integration.linux_hosts import is_in_service, sh, variables
from tests.integration.upgrading import Background
from tests.lab.api import eventually

pytestmark = pytest.mark.slow
LAB = ("--control-planes", "3", "--linux", "0", "--windows", "0")
HOSTS = ("cp-1", "cp-2", "cp-3")


def test_hosts_whose_certificates_have_all_expired_are_revived_together(lab, tmp_path):
    """One has run on, and two have been off."""
    for host in HOSTS:
        own.shorten_kubelets(lab, host, 3)
        own.shorten(lab, host, "3s")
    for host in HOSTS[1:]:
        lab.stop(host)
    time.sleep(4)
    sh(lab, "cp-1", "systemctl restart kubelet")
    for host in HOSTS[1:]:
        lab.start(host)

    done = play(lab, tmp_path, PLAYBOOK, "--forks=1").succeeded()

    assert done.says("3 revived")
    for host in HOSTS:
        found = leaves(lab, host)
        assert days_left(own.kubelets(lab, host), *found.values()) == {365}
        assert own.served(lab, host, 2380) == found["pki/etcd/peer.crt"]
        assert (len(own.containers(lab, host)), own.left_behind(lab, host)) == (4, "")
    eventually(lambda: all(is_in_service(lab, host) for host in HOSTS))


def test_run_that_is_killed_is_finished_without_repeating_a_host(lab, tmp_path):
    command, old = (PLAYBOOK, "--limit=cp-1,cp-2"), {host: leaves(lab, host) for host in HOSTS}
    served = lab.disk("cp-1") / "etc/kubernetes/pki/apiserver.crt"
    text = served.read_text()
    with Background(lab, *command) as run:
        eventually(lambda: served.read_text() != text or run.process.poll() is not None, 180)
        run.kill_parent()
    time.sleep(2)
    first = leaves(lab, "cp-1")

    play(lab, tmp_path, *command).succeeded()

    assert leaves(lab, "cp-1") == first != old["cp-1"]
    assert set(leaves(lab, "cp-2").values()).isdisjoint(old["cp-2"].values())
    assert leaves(lab, "cp-3") == old["cp-3"]
    afresh = play(lab, tmp_path, *command, "--check").succeeded()
    assert afresh.unfolded.count("renew the certificates, of which") == 2


def test_cluster_yml_renews_only_the_host_whose_certificates_end_within_30_days(lab, tmp_path):
    own.shorten(lab, "cp-3", "700h")
    others = [leaves(lab, host) for host in HOSTS[:2]]

    done = play(lab, tmp_path, "cluster.yml", variables(skip_confirmation=True)).succeeded()

    assert done.says("new control-plane certificates for 1 node")
    assert days_left(own.served(lab, "cp-3", 6443), *leaves(lab, "cp-3").values()) == {365}
    assert [leaves(lab, host) for host in HOSTS[:2]] == others
