import json

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import Client
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.ledger import write_record
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.marks import FAILED, MAINTENANCE
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.plan import Host
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.session import Session, advance
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.settings import RolloutSettings
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.state import (
    AT_A_STOP,
    CLAIM,
    Caller,
    Rollout,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.steps import plan_rollout, roll
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal, refuse_if_any


@pytest.fixture
def maintain(api):
    def run(action, *nodes, reason="", probe="none", has_bad_hook=False, **settings):
        """Gives its session, whose `errands` are those that hosts were asked to run."""
        given = RolloutSettings(**settings)
        rollout = Rollout("maintenance", settings=given, maintenance=action, reason=reason, probe_scope=probe)
        session = Session(Client(api, 0), rollout, Caller("there:1"))
        refuse_if_any(plan_rollout(session, [Host(n, n, needs_roll=True, settings=given) for n in nodes])["problems"])
        session.rollout.phase, session.errands = CLAIM, []
        while session.rollout.phase != "idle":
            if has_bad_hook and session.rollout.errand:
                session.caller = Caller("there:1", lost=session.rollout.errand_hosts)
            session.errands += filter(None, [session.rollout.errand])
            session.rollout.errand, session.deadline = "", api.clock + 20
            advance(session, roll, 300)
        return session

    return run


def mark(api, name):
    return json.loads(api.nodes[name]["metadata"]["annotations"].get(MAINTENANCE, "null"))


def test_a_new_reason_keeps_the_time_and_no_reason_keeps_the_old(api, maintain):
    maintain("start", "win-1", reason="a disk")
    api.clock = 5000
    assert not maintain("start", "win-1").changed
    maintain("start", "win-1", reason="a fan")
    expected = {"format": 1, "reason": "a fan", "since": "1970-01-01T00:00:00Z", "drained": True, "cordoned": True}
    assert (mark(api, "win-1"), api.claims()) == (expected, {})


def test_more_nodes_than_may_be_out_are_refused_together_but_a_dead_one_needs_no_slot(api, maintain):
    with pytest.raises(Refusal, match="lets 1 of the windows nodes be unavailable, and node names 2"):
        maintain("start", "win-1", "win-2")
    maintain("start", "win-1")
    api.nodes["win-2"]["status"]["conditions"][0]["status"] = "Unknown"
    maintain("start", "win-2")
    assert api.cordoned() == ["win-1", "win-2"]


def test_a_drain_that_cannot_finish_is_undone(api, maintain):
    api.add_pod("web-1", "win-1")
    api.add_spent_budget()
    with pytest.raises(Refusal, match="It is not in maintenance, and is as it was found"):
        maintain("start", "win-1", drain_timeout=20)
    assert (api.cordoned(), mark(api, "win-1"), api.claims()) == ([], None, {})


def test_an_operators_earlier_cordon_outlasts_the_end(api, maintain):
    api.nodes["win-1"]["spec"]["unschedulable"] = True
    maintain("start", "win-1")
    maintain("end", "win-1")
    assert (api.cordoned(), mark(api, "win-1")) == (["win-1"], None)


def test_your_tasks_come_before_the_start_and_after_the_end(maintain):
    hooks = {"kube_before_drain_tasks": "out.yml", "kube_after_uncordon_tasks": "in.yml"}
    errands = [maintain(action, "win-1", **hooks).errands for action in ("start", "end")]
    assert errands == [["before_drain"], ["after_uncordon"]]


def test_the_same_command_runs_your_tasks_again_if_they_failed_at_the_end(api, maintain):
    maintain("start", "win-1")
    with pytest.raises(Refusal, match="The same command runs them again"):
        maintain("end", "win-1", has_bad_hook=True, kube_after_uncordon_tasks="in.yml")
    assert maintain("end", "win-1", kube_after_uncordon_tasks="in.yml").errands == ["after_uncordon"]
    assert (api.cordoned(), api.claims()) == ([], {})


def test_the_end_of_one_does_not_wait_for_another_that_fails_the_gate(api, maintain):
    maintain("start", "win-1", "win-2", kube_max_unavailable="2")
    api.silent.add("win-2")
    with pytest.raises(Refusal, match="win-2: it stays in maintenance"):
        maintain("end", "win-1", "win-2", kube_gate_timeout=30)
    assert (api.cordoned(), list(api.nodes["win-2"]["metadata"]["annotations"])) == (["win-2"], [MAINTENANCE])


def test_a_node_whose_pods_have_no_traffic_stays_in_maintenance(api, maintain):
    maintain("start", "win-1")
    api.faults["win-1"] = ["no-traffic"]
    with pytest.raises(Refusal, match="failed the probe"):
        maintain("end", "win-1", probe="canaries", kube_gate_timeout=30)
    api.faults.clear()
    maintain("end", "win-1", probe="canaries")
    assert api.cordoned() == []


def test_a_failed_node_in_maintenance_holds_up_no_run_and_its_end_clears_the_mark(api, maintain, start):
    api.nodes["win-1"]["metadata"]["annotations"][FAILED] = write_record({"job": "patching", "reason": "no boot"})
    assert "failed an earlier patching" in start(nodes=["win-2"]).plan("patching", kube_max_unavailable=2)[1]
    maintain("start", "win-1")
    assert start(nodes=["win-2"]).plan("patching", kube_max_unavailable=2)[1] == ""
    maintain("end", "win-1")
    assert (api.cordoned(), api.nodes["win-1"]["metadata"]["annotations"]) == ([], {})


def test_a_node_in_maintenance_can_be_removed(api, maintain, start):
    maintain("start", "win-1")
    removal = start(nodes=["win-1"])
    assert removal.plan("removal")[1] == ""
    removal.steps("claim", "drain", "delete", "release")
    assert (list(api.nodes), api.claims()) == (["win-2", "win-3"], {})


def test_a_route_goes_no_further_without_a_node_that_had_to_catch_up(api, maintain, start):
    run = start(kube_max_unavailable="2")
    run.rollout.place = AT_A_STOP
    maintain("start", "win-2")
    with pytest.raises(Refusal, match="win-2: it has been put in maintenance, and the API servers can go no further"):
        run.step("claim")
    assert api.cordoned() == ["win-2"]
