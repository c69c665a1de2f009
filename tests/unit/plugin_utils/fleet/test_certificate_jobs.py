from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet import log
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.host import (
    CONTROL_PLANE,
    NEW_CERTIFICATE,
    OUTAGE,
    PlanStep,
)

from tests.unit.plugin_utils.fleet.test_plan import cluster, fleet, inventory, joined, parts, plan

EXPIRED = joined("cp-1", steps=[PlanStep("renew", OUTAGE)])
LAPSED = joined("web-1", steps=[PlanStep(NEW_CERTIFICATE)])


def test_worker_that_is_off_does_not_keep_the_others_from_being_revived():
    found = fleet(EXPIRED, LAPSED, cluster=None, inventory=inventory(["cp-1", "web-1", "win-1"]))
    assert plan(found, "revival").parts == {"cp-1": ["outage", "beside_lapsed"], "web-1": ["lapsed"]}


def test_control_plane_host_that_is_off_has_to_be_left_out_by_name():
    with pytest.raises(Refusal, match="--limit '!cp-2'"):
        plan(fleet(EXPIRED, cluster=None, inventory=inventory(["cp-1", "cp-2"])), "revival")


def test_token_that_a_killed_revival_left_brings_its_worker_back_into_the_run():
    found = fleet(joined("cp-1"), joined("web-1"), joined("web-2"))
    found = replace(found, cluster=cluster("cp-1", "web-1", "web-2", token_nodes=["web-2"]))
    assert [name for name, own in parts(found, "revival").items() if own] == ["web-2"]


@pytest.mark.parametrize(("count", "news"), [(1, "certificates"), (2, "settings and certificates")])
def test_cluster_yml_says_what_the_control_plane_restarts_for(count, news):
    found = fleet(joined("cp-1", steps=[PlanStep("step", CONTROL_PLANE)] * count, renews="AB"))
    assert log.question(found, plan(found)).startswith(f"Restart the control plane with new {news} on cp-1")
