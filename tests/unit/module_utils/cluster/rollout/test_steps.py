from __future__ import annotations

import json

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.marks import CORDON, FAILED, MarkedNode
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.state import UnknownRuns
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal


def test_a_finished_rollout_leaves_no_cordon_mark_or_claim(api, start):
    api.add_pod("web-1", "win-1")
    run = start()
    while run.rollout.pending:
        run.roll_a_wave()
    assert (api.cordoned(), api.claims(), api.pods) == ([], {}, {})
    assert [node["metadata"]["annotations"] for node in api.nodes.values()] == [{}, {}, {}]


@pytest.mark.parametrize("ledger_exists", [False, True])
def test_two_runs_that_race_for_the_last_slot_do_not_both_get_it(api, start, ledger_exists):
    if ledger_exists:
        start("there:3", ["win-3"]).roll_a_wave()
    slow, quick = start("here:1", ["win-1"]), start("there:2", ["win-2"])
    api.before_write = lambda: quick.steps("claim")
    assert "there:2" in slow.step("claim", patience=60)
    assert list(api.claims()) == ["win-2"]


def test_a_dead_run_of_this_controller_is_taken_over_at_once_and_its_node_goes_first(api, start):
    dead = start("here:1", ["win-3"])
    dead.steps("claim", "drain")
    heir = start("here:2")
    with pytest.raises(UnknownRuns):
        heir.step("claim")
    heir.alive = {"here:1": False}
    heir.steps("claim")
    assert (api.clock, list(heir.wave)) == (0, ["win-3"])
    assert heir.rollout.turns[0].rollout_id == dead.rollout.turns[0].rollout_id


def test_a_run_of_another_controller_is_taken_over_only_after_its_expiry_and_then_stops(api, start):
    silent = start("there:1", ["win-3"])
    silent.steps("claim", "drain")
    heir = start(kube_max_unavailable="3")
    heir.steps("claim")
    assert 600 <= api.clock < 630
    assert list(heir.wave) == ["win-3"]
    with pytest.raises(Refusal, match="took the node over"):
        silent.step("uncordon")


def test_a_claim_that_is_running_out_is_renewed_before_its_node_is_written_to(api, start):
    run = start()
    run.steps("claim", "drain")
    api.upgrade("win-1")
    run.steps("gate")
    api.clock += 599
    run.steps("uncordon")
    assert api.claims()["win-1"]["expires"] > api.clock + 500


def test_a_node_that_another_run_upgraded_meanwhile_is_not_drained_again(api, start):
    late = start("here:1", ["win-1"])
    start("there:2", ["win-1"]).roll_a_wave()
    late.steps("claim")
    assert (late.wave, late.rollout.pending) == ({}, [])


def test_no_wave_is_claimed_while_another_run_upgrades_an_api_server(start):
    other, run = start("there:2"), start()
    other.steps("lock")
    assert "the control plane" in run.step("claim", patience=60)
    other.steps("unlock")
    run.steps("claim")
    assert "win-1" in other.step("lock", patience=60)


def test_an_operators_cordon_stays(api, start):
    api.nodes["win-2"]["spec"]["unschedulable"] = True
    run = start(kube_max_unavailable="2")
    run.roll_a_wave()
    assert ([target.node for target in run.rollout.done], api.cordoned()) == (["win-2"], ["win-2"])


def test_a_cordon_that_an_operator_renewed_is_no_longer_ours(api, start):
    start().steps("claim", "drain")
    node = api.nodes["win-1"]
    assert MarkedNode.from_api(node).cordon is not None
    node["metadata"]["managedFields"] = [{"manager": "kubectl", "fieldsV1": {"f:spec": {"f:unschedulable": {}}}}]
    assert MarkedNode.from_api(node).cordoned_by_operator


def test_a_record_from_a_newer_release_is_refused(api, start):
    api.nodes["win-1"]["metadata"]["annotations"][CORDON] = json.dumps({"format": 2})
    with pytest.raises(Refusal, match="newer release"):
        start().step("claim")


def test_a_blocked_drain_names_the_pod_and_the_budget_and_uncordons(api, start):
    api.add_pod("web-1", "win-1")
    api.add_spent_budget()
    run = start(drain_timeout=30)
    run.steps("claim", "drain", "uncordon")
    with pytest.raises(Refusal, match="pod shop/web-1 is still there: budget shop/web allows no disruption"):
        run.step("release")
    assert (api.cordoned(), api.claims(), list(api.pods)) == ([], {}, ["web-1"])


def test_a_blocked_drain_does_not_uncordon_a_half_changed_host(api, start):
    start("here:1").steps("claim", "drain")
    api.add_pod("stray", "win-1", owner=None)
    heir = start("here:2")
    heir.alive = {"here:1": False}
    heir.steps("claim", "drain", "uncordon")
    with pytest.raises(Refusal, match="has no controller"):
        heir.step("release")
    assert api.cordoned() == ["win-1"]


def test_an_exempt_budget_is_bypassed(api, start):
    api.add_pod("web-1", "win-1")
    api.add_spent_budget()
    start(kube_drain_exempt_budgets=["shop/web"]).steps("claim", "drain")
    assert api.pods == {}


def test_a_stale_ready_does_not_pass_the_gate(api, start):
    run = start()
    run.steps("claim", "drain")
    api.upgrade("win-1")
    api.silent.add("win-1")
    run.steps("gate")
    assert run.wave == {"win-1": "rejected"}
    assert "no heartbeat" in run.rollout.turns[0].troubles[0]


def test_a_heartbeat_at_the_old_version_does_not_pass_the_gate(start):
    run = start()
    run.steps("claim", "drain", "gate")
    assert "reports v1.33.4, not v1.34.3" in run.rollout.turns[0].troubles[0]


def test_an_outage_longer_than_the_gates_limit_rejects_nothing(api, start):
    run = start(kube_gate_timeout=30)
    run.steps("claim", "drain")
    api.upgrade("win-1")
    api.away = lambda: 5 < api.clock < 200
    run.steps("gate")
    assert run.wave == {"win-1": "passed"}


def test_an_outage_that_does_not_end_stops_the_run_with_no_verdict(api, start):
    run = start()
    run.steps("claim", "drain")
    api.away = lambda: True
    with pytest.raises(Refusal, match="stops without judging"):
        run.step("gate")
    assert run.wave == {"win-1": "drained"}


def test_a_switch_that_failed_during_an_outage_is_not_rolled_back(api, start):
    run = start()
    run.steps("claim", "drain")
    api.away = lambda: api.clock < 40
    with pytest.raises(Refusal, match="nothing was rolled back"):
        run.step("gate", failures={"win-1": "kubeadm failed"})


def test_a_node_beyond_rollback_blocks_other_runs_until_it_passes(api, start):
    run = start(kube_max_unavailable="3")
    run.steps("claim", "drain")
    api.silent.add("win-1")
    run.steps("gate", "gate_after_rollback", "uncordon")
    with pytest.raises(Refusal, match="stays cordoned and marked"):
        run.step("release")
    assert FAILED in api.nodes["win-1"]["metadata"]["annotations"]
    with pytest.raises(Refusal, match="win-1 failed an earlier upgrade"):
        start("there:2", ["win-2"], kube_max_unavailable="3").step("claim")

    api.silent.clear()
    start("there:3").roll_a_wave()
    assert (api.cordoned(), api.nodes["win-1"]["metadata"]["annotations"]) == ([], {})


def test_a_lost_host_stays_cordoned_and_any_controller_may_resume_at_once(api, start):
    run = start()
    run.steps("claim", "drain")
    with pytest.raises(Refusal, match=r"(?s)win-1: it could not be reached.*did not touch win-2, win-3"):
        run.step("release", lost=["win-1"])
    heir = start("there:2")
    heir.steps("claim")
    assert (api.clock, api.cordoned(), list(heir.wave)) == (0, ["win-1"], ["win-1"])


def test_the_slot_is_held_until_an_interrupted_runs_evictions_are_replaced(api, start):
    api.add_pod("web-1", "win-1")
    start("here:1").steps("claim", "drain")
    api.add_pod("web-2", "win-2", ready=False)
    heir = start("here:2")
    heir.alive = {"here:1": False}
    heir.steps("claim", "drain")
    api.upgrade("win-1")
    heir.steps("gate", "uncordon")
    assert "shop/web-2" in heir.step("release", patience=900)
    assert list(api.claims()) == ["win-1"]
    api.add_pod("web-2", "win-2")
    heir.steps("release")


def test_a_canary_that_relapses_stops_the_run(api, start):
    run = start(kube_max_unavailable="3")
    run.roll_a_wave()
    api.nodes["win-1"]["status"]["conditions"][0]["status"] = "False"
    with pytest.raises(Refusal, match="win-1 passed the health gate, but now the Node is not Ready"):
        run.step("claim")


def test_run_that_was_cut_off_does_not_go_on_beside_an_upgrade_of_an_api_server(api, start):
    cut_off = start("there:1")
    cut_off.steps("claim", "drain")
    start().steps("lock")
    with pytest.raises(Refusal, match="win-1: this run's claim expired"):
        cut_off.step("gate", failures={"win-1": "It is to be rolled back."})
