import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import Client
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.ledger import (
    renew_claims,
    require_claim,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal


@pytest.fixture
def kubectl(api):
    return Client(api, 0)


def test_renewed_claim_keeps_another_controller_away_for_hours_and_no_longer_than_it_is_renewed(api, start, kubectl):
    start("here:1").steps("claim", "drain")
    before, rival = api.claims()["win-1"], start("there:1")
    for dummy in range(48):
        assert renew_claims(kubectl, "here:1", 600) == ["win-1"]
        assert "here:1" in rival.step("claim", patience=150)
    assert {**api.claims()["win-1"], "expires": 0} == {**before, "expires": 0}
    assert rival.step("claim", patience=600) is None


def test_claim_that_was_taken_over_stays_lost(api, start, kubectl):
    start("here:1").steps("claim", "drain")
    require_claim(kubectl, "here:1", 600, "win-1")
    start("there:1").steps("claim")
    with pytest.raises(Refusal, match="win-1: this run no longer holds"):
        require_claim(kubectl, "here:1", 600, "win-1")
    assert api.claims()["win-1"]["run"] == "there:1"


def test_claim_that_is_given_up_during_a_renewal_does_not_come_back(api, start, kubectl):
    run = start("here:1")
    run.steps("claim", "drain")

    def give_up():
        with pytest.raises(Refusal):
            run.step("release", lost=["win-1"])

    api.before_write = give_up
    assert renew_claims(kubectl, "here:1", 600) == []
    assert api.claims()["win-1"]["expires"] == 0
