from __future__ import annotations

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.availability import Standing
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.ledger import Claim
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.plan import Host
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.removal import deleted_but_claimed


def test_only_the_runs_own_claimed_hosts_without_a_node_count_as_deleted():
    hosts = [Host(name, name) for name in ("gone", "there", "unclaimed")]
    claims = dict.fromkeys(("gone", "there", "another"), Claim("here:1"))
    assert deleted_but_claimed(hosts, Standing({"there": None}, claims, {})) == ["gone"]


@pytest.mark.parametrize(("first_is_alive", "claimed"), [(False, []), (True, ["win-1"])])
def test_removal_that_was_killed_after_deleting_the_node_loses_its_claim(api, start, first_is_alive, claimed):
    start("here:1", ["win-1"]).steps("claim", "drain")
    del api.nodes["win-1"]
    again = start("here:2", [])
    again.alive, again.rollout.stale_claims = {"here:1": first_is_alive}, ["win-1"]
    again.steps("claim")
    assert list(api.claims()) == claimed
