"""A cluster behind a load balancer moves to an address that its hosts hold, and back. The tests follow on."""

from __future__ import annotations

import time

import pytest

from tests.integration.control_planes import configuration
from tests.integration.virtual_addresses import VIP, answers, holders, offer_keepalived, servers
from tests.lab.api import eventually, is_ready

pytestmark = pytest.mark.slow
LAB = ("--control-planes", "3", "--linux", "1", "--windows", "1")
HOSTS, BALANCER = ("cp-1", "cp-2", "cp-3"), "10.77.0.1"
RUN = ("cluster.yml", "-e", "skip_confirmation=true", "-e", "kube_max_unavailable=100%")
MOVE = (*RUN, "-e", f"kube_vip_address={VIP}")
# The controller manager waits 50 s for a kubelet.
GRACE_SECONDS = 60


@pytest.fixture(scope="module", autouse=True)
def fleet(lab):
    offer_keepalived(lab)
    lab.playbook("join-windows.yml").succeeded()


def test_address_that_is_in_use_is_refused_before_any_change(lab):
    play = lab.playbook(*RUN, "-e", f"kube_vip_address={lab.address('linux-1')}")
    assert play.says("which is in use")
    assert (play.failed >= set(HOSTS), play.changed) == (True, set())


def test_cluster_moves_to_the_address(lab):
    lab.playbook(*MOVE).succeeded()

    assert servers(lab) == {f"{VIP}:6443"}
    assert configuration(lab)["controlPlaneEndpoint"] == f"{VIP}:6443"
    assert len(holders(lab)) == 1
    assert not lab.playbook(*MOVE).succeeded().changed


def test_status_finds_a_second_holder(lab):
    other = next(host for host in HOSTS if host not in holders(lab))
    address = (f"{VIP}/32", "dev", "lo")
    lab.exec(other, "ip", "address", "add", *address)
    try:
        assert lab.playbook("status.yml", "--limit=kube_control_plane").says("Several hosts hold kube_vip_address")
    finally:
        lab.exec(other, "ip", "address", "delete", *address)


def test_kubectl_answers_again_and_nodes_stay_ready_when_the_holder_loses_power(lab):
    (holder,) = holders(lab)
    asker = next(host for host in HOSTS if host != holder)
    began = time.monotonic()
    lab.stop(holder)
    try:
        eventually(lambda: answers(lab, asker))
        away, unready = time.monotonic() - began, set()
        print(f"kubectl answered again after {away:.1f} s")
        while time.monotonic() - began < GRACE_SECONDS + 10:
            unready |= {node["metadata"]["name"] for node in lab.get("nodes")["items"] if not is_ready(node)}
            time.sleep(2)
    finally:
        lab.start(holder)
    assert away <= 15
    assert unready <= {holder}


def test_cluster_moves_off_the_address_when_it_is_dropped(lab):
    eventually(lambda: all(map(is_ready, lab.get("nodes,pods", "--namespace=kube-system")["items"])), 120)
    lab.playbook(*RUN).succeeded()

    assert servers(lab) == {f"{BALANCER}:6443"}
    assert holders(lab) == []
    assert VIP not in lab.exec("cp-1", "openssl", "x509", "-text", "-in", "/etc/kubernetes/pki/apiserver.crt")
    assert not lab.playbook(*RUN).succeeded().changed
