"""Turns with no drain, and what holds a wave back before its drain."""

from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.marks import FAILED

RESTART = {"drains": False, "version": "1.33.4", "target_version": "1.33.4"}


def restarting(start, name="here:1", drains=False, **variables):
    run = start(name)
    run.plan("upgrade", {**RESTART, "drains": drains}, **variables)
    run.alive = {"here:1": False}
    return run


def test_a_restart_has_a_canary_and_a_gate_and_leaves_node_and_pods_alone(api, start):
    api.add_pod("web-1", "win-1", annotations={"karpenter.sh/do-not-disrupt": "true"})
    run = restarting(start, kube_max_unavailable=2)
    assert run.waves == [["win-1"], ["win-2", "win-3"]]
    while run.rollout.pending:
        run.steps("claim", "drain")
        assert run.rollout.errand == "change"
        run.steps("gate", "uncordon", "release")
    assert (api.most_cordoned, list(api.pods), api.claims()) == (0, ["web-1"], {})
    assert run.log[1].startswith("  win-1  restarted with no drain; kubelet 1.33.4; healthy after")


def test_a_restart_that_fails_the_gate_is_rolled_back_and_stops_the_run(api, start):
    run = restarting(start)
    run.steps("claim", "drain")
    api.silent.add("win-1")
    run.steps("gate")
    assert (run.rollout.errand, run.rollout.errand_hosts) == ("roll_back", ["win-1"])
    api.silent.clear()
    run.steps("gate_after_rollback", "uncordon")
    with pytest.raises(Exception, match="It was rolled back"):
        run.steps("release")
    assert (api.most_cordoned, api.claims()) == (0, {})


def test_a_node_that_cannot_be_brought_back_is_cordoned_and_its_next_turn_still_takes_no_drain(api, start):
    api.add_pod("web-1", "win-1")
    run = restarting(start)
    run.steps("claim", "drain")
    api.silent.add("win-1")
    run.steps("gate", "gate_after_rollback", "uncordon")
    with pytest.raises(Exception, match="stays cordoned and marked"):
        run.steps("release")
    assert (api.cordoned(), FAILED in api.nodes["win-1"]["metadata"]["annotations"]) == (["win-1"], True)

    api.silent.clear()
    restarting(start, "here:2").steps("claim", "drain", "gate", "uncordon", "release")
    assert (api.cordoned(), api.nodes["win-1"]["metadata"]["annotations"], list(api.pods)) == ([], {}, ["web-1"])


@pytest.mark.parametrize("drains", [False, True])
def test_a_killed_turn_is_finished_at_its_own_cost(api, start, drains):
    killed = restarting(start, drains=drains)
    killed.steps("claim", "drain")
    api.nodes["win-1"]["spec"].pop("unschedulable", None)

    run = start("here:2")
    run.alive = {"here:1": False}
    run.rollout.pending = [replace(target, needed=False, drains=False) for target in killed.rollout.pending]
    run.rollout.pending.append(replace(killed.rollout.turns[0].target, needed=False, drains=False))
    run.steps("claim", "drain")
    assert [turn.rollout_id for turn in run.rollout.turns] == [killed.rollout.turns[0].rollout_id]
    assert api.cordoned() == ["win-1"] * drains


@pytest.mark.parametrize(
    ("job", "drains", "errand"), [("upgrade", True, "confirm"), ("upgrade", False, ""), ("patch", True, "")]
)
@pytest.mark.parametrize("variable", ["upgrade_node_confirm", "upgrade_node_pause_seconds"])
def test_an_upgrade_is_held_back_before_each_cordon(api, start, variable, job, drains, errand):
    run = start()
    run.plan(job, {**RESTART, "drains": drains}, **{variable: 1})
    run.steps("claim")
    assert (run.rollout.errand, api.cordoned()) == (errand, [])
    assert (api.claims()["win-1"]["stage"] == "claimed") == (job == "upgrade")
