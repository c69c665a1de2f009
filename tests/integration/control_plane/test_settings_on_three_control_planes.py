"""Settings on three control-plane hosts, while a client keeps asking through their load balancer."""

from __future__ import annotations

import threading
from contextlib import contextmanager
from itertools import pairwise

import pytest

from tests.integration.control_planes import REJECTED, SERVER, command, configuration, flags, footprint, snapshots
from tests.lab.shell import LabError

pytestmark = pytest.mark.slow
LAB = ("--control-planes", "3", "--linux", "0", "--windows", "0")
HOSTS = ("cp-1", "cp-2", "cp-3")


@contextmanager
def no_request_fails_twice(lab):
    """admin.conf names the endpoint, and each request reads from etcd."""
    asking = ("kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", "get", "--raw=/api/v1/namespaces/default")
    errors, done = [], threading.Event()

    def ask():
        while not done.wait(0.5):
            try:
                lab.exec("cp-3", *asking, "--request-timeout=15s")
                errors.append("")
            except LabError as error:
                errors.append(str(error))

    client = threading.Thread(target=ask)
    client.start()
    try:
        yield
    finally:
        done.set()
        client.join()
    print(f"{sum(map(bool, errors))} of {len(errors)} requests failed: {list(filter(None, errors))}")
    assert len(errors) > 10
    assert [pair for pair in pairwise(errors) if all(pair)] == []


def test_a_rejected_flag_costs_no_request_and_leaves_all_three_as_they_were(lab, tmp_path):
    def state():
        return [(footprint(lab, host), flags(lab, SERVER, host)) for host in HOSTS], configuration(lab)

    before = state()

    with no_request_fails_twice(lab):
        play = lab.playbook(*command(tmp_path, kube_kubeadm_apiserver_extra_args=REJECTED))

    assert play.failed == {"cp-1"}
    assert play.says("unknown flag: --no-such-flag")
    assert state() == before


def test_a_good_flag_reaches_all_three_after_one_snapshot(lab, tmp_path):
    earlier = sum(snapshots(lab, host) for host in HOSTS)

    with no_request_fails_twice(lab):
        lab.playbook(*command(tmp_path, kube_kubeadm_apiserver_extra_args={"event-ttl": "2h"})).succeeded()

    assert all("--event-ttl=2h" in flags(lab, SERVER, host) for host in HOSTS)
    assert configuration(lab)["apiServer"]["extraArgs"] == [{"name": "event-ttl", "value": "2h"}]
    assert sum(snapshots(lab, host) for host in HOSTS) == earlier + 1
