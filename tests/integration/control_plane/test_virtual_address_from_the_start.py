"""A cluster is built at an address that its two hosts hold, is upgraded, and is reset. The tests follow one another."""

from __future__ import annotations

import pytest

from tests.integration.linux_hosts import sh
from tests.integration.virtual_addresses import VIP, answers, holders, offer_keepalived, servers
from tests.lab.api import eventually

pytestmark = pytest.mark.slow
LAB = ("--bare", "--control-planes", "2", "--linux", "0", "--windows", "0")
SETTINGS = ("-e", "kube_version=1.33.4", "-e", f"kube_vip_address={VIP}", "-e", "skip_confirmation=true")


def test_cluster_is_built_at_the_address(lab):
    offer_keepalived(lab)
    lab.playbook("cluster.yml", *SETTINGS).succeeded()

    assert (servers(lab), holders(lab)) == ({f"{VIP}:6443"}, ["cp-1"])
    assert not lab.playbook("cluster.yml", *SETTINGS).succeeded().changed


def test_upgrade_keeps_the_endpoint_and_one_holder(lab):
    lab.playbook("upgrade-cluster.yml", *SETTINGS, "-e", "kube_version=1.34.3").succeeded()

    assert {node["status"]["nodeInfo"]["kubeletVersion"] for node in lab.get("nodes")["items"]} == {"v1.34.3"}
    assert (servers(lab), len(holders(lab))) == ({f"{VIP}:6443"}, 1)


def test_address_leaves_a_host_whose_api_server_is_down(lab, fault):
    (holder,) = holders(lab)
    (other,) = {"cp-1", "cp-2"} - {holder}
    fault(holder, "api-away")
    eventually(lambda: holders(lab) == [other] and answers(lab, holder))


def test_reset_lets_go_of_it(lab):
    lab.playbook("reset.yml", *SETTINGS).succeeded()

    assert holders(lab) == []
    assert sh(lab, "cp-2", "find /etc /usr/libexec -name 'mixedfleet-vip*'") == ""
