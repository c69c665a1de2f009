from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.status.linux_host import LinuxExtras
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.status.linux_host import linux_reading

from tests.unit.plugin_utils.linux.test_situation import NODE, member, site
from tests.unit.plugin_utils.windows.world import NOW, certificate, pin


def read(target=None, **facts):
    credentials = {"ca_certificate": certificate("our CA"), "client_certificate": certificate("system:node:web-1")}
    where = site(NODE, target=target)
    where = replace(where, cluster=replace(where.cluster, ca_hashes=[pin("our CA")]))
    return linux_reading(member(clock=NOW, **credentials, **facts), LinuxExtras("Debian"), where, NOW)


@pytest.mark.parametrize(
    ("case", "steps"),
    [
        ({}, []),
        ({"kubelet_active": False}, [("start the kubelet", "live")]),
        ({"target": "1.34.3"}, [("kubelet 1.33.4 to 1.34.3 (apt)", "drain")]),
    ],
)
def test_drift_is_the_steps_that_cluster_yml_would_take(case, steps):
    reading = read(**case)
    assert (reading.refusals, [(step.summary, step.cost) for step in reading.host.steps]) == ([], steps)


def test_refusal_does_not_hide_the_rest():
    reading = read("1.34.3", kubespray=True)
    assert (reading.host.node_name, reading.os_name, reading.is_compared) == ("web-1", "Debian", False)
    assert reading.refusals[0].startswith("kubespray manages this host")
