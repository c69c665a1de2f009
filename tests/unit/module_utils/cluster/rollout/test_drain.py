"""What a drain does to pods, and how long it waits for them."""

from __future__ import annotations

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import CONTROL_PLANE_LABEL, PROBE_LABEL

from tests.memory_api import stamp

JOBS = ("upgrade", "patching", "removal")
AUTOSCALER = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false"}
KARPENTER = {"karpenter.sh/do-not-disrupt": "true"}
DATABASE = "postgresql.cnpg.io/v1/Cluster"
HOURS = 20_000


def planned(start, job="upgrade", nodes=("win-1",), **variables):
    run = start(nodes=nodes)
    assert run.plan(job, **variables)[1] == ""
    return run


def drained(run):
    assert (run.step("claim", patience=HOURS), run.step("drain", patience=HOURS)) == (None, None)
    return set(run.wave.values()) == {"drained"}


def reason_to_stop(run):
    run.steps("uncordon")
    with pytest.raises(Refusal) as refusal:
        run.step("release")
    return str(refusal.value)


def add_slow_pod(api, name="worker", needs=3000):
    api.add_pod(name, "win-1", spec={"terminationGracePeriodSeconds": 3600})
    api.needs[name] = needs


@pytest.mark.parametrize("job", JOBS)
def test_pod_that_asks_for_an_hour_gets_it_whatever_the_drains_limit(api, start, job):
    add_slow_pod(api)
    assert drained(planned(start, job, drain_timeout=60))
    assert (api.pods, api.killed) == ({}, [])


def test_pod_of_an_exempt_budget_gets_its_own_grace_period_too(api, start):
    add_slow_pod(api)
    api.add_spent_budget()
    assert drained(planned(start, kube_drain_exempt_budgets="shop/web"))
    assert (api.pods, api.killed) == ({}, [])


def test_grace_period_that_the_operator_sets_wins_and_the_plan_says_whom_it_cuts_short(api, start):
    add_slow_pod(api)
    run = start(nodes=["win-1"])
    assert (
        "pod shop/worker asks for 3600 s to stop, and is killed after 300 s"
        in run.plan("upgrade", drain_grace_period=300)[0]
    )
    assert drained(run)
    assert api.killed == ["worker"]


def test_pod_that_outstays_its_grace_period_ends_the_drain(api, start):
    api.add_pod("stuck", "win-1", deletionTimestamp=stamp(100))
    run = planned(start, drain_timeout=60)
    assert not drained(run)
    assert 155 < api.clock < 170
    assert "pod shop/stuck is still there" in reason_to_stop(run)


@pytest.mark.parametrize("job", JOBS)
def test_emptydir_data_that_arrives_after_the_plan_is_not_deleted(api, start, job):
    run = planned(start, job)
    api.add_pod("web-1", "win-1", spec={"volumes": [{"name": "uploads", "emptyDir": {}}]})
    api.add_pod("other-1", "win-1", owner="other")
    assert not drained(run)
    assert "-e kube_drain_delete_emptydir_data=shop/web" in reason_to_stop(run)
    assert (sorted(api.pods), api.cordoned()) == (["other-1", "web-1"], [])


@pytest.mark.parametrize("annotations", [AUTOSCALER, KARPENTER])
def test_node_with_a_protected_pod_waits_uncordoned_while_the_others_go_on(api, start, annotations):
    api.add_pod("render", "win-1", annotations=annotations)
    run = planned(start, nodes=("win-1", "win-2", "win-3"))
    assert run.waves == [["win-2"], ["win-3"], ["win-1"]]
    run.roll_a_wave()
    run.roll_a_wave()
    assert "shop/render" in run.step("claim", patience=600)
    assert ([target.node for target in run.rollout.done], api.cordoned()) == (["win-2", "win-3"], [])
    api.pods["render"]["status"]["phase"] = "Succeeded"
    run.roll_a_wave()
    assert (run.rollout.pending, api.evictions_asked) == ([], [])


def test_workers_go_on_while_a_control_plane_node_waits(api, start):
    api.add_nodes("cp-1", system="linux")
    api.nodes["cp-1"]["metadata"]["labels"] = {CONTROL_PLANE_LABEL: ""}
    api.add_pod("backup", "cp-1", annotations=KARPENTER)
    run = start(nodes=["cp-1", "win-1"])
    run.rollout.pending[0].pool = "control-plane"
    run.roll_a_wave()
    assert "shop/backup on cp-1" in run.step("claim", patience=60)
    assert [target.node for target in run.rollout.done] == ["win-1"]


@pytest.mark.parametrize("job", JOBS)
def test_protected_pod_that_outlasts_the_limit_stops_the_run_and_stays(api, start, job):
    api.add_pod("render", "win-1", annotations=AUTOSCALER)
    with pytest.raises(Refusal, match=r"(?s)win-1: pod shop/render.*-e kube_drain_evict_protected_pods=shop/web"):
        planned(start, job, drain_timeout=60).step("claim")
    assert (60 <= api.clock < 70, list(api.pods), api.cordoned()) == (True, ["render"], [])
    assert drained(planned(start, job, kube_drain_evict_protected_pods="shop/web"))
    assert api.pods == {}


def test_protection_for_a_length_of_time_ends_with_it(api, start):
    api.add_pod("render", "win-1", annotations={"karpenter.sh/do-not-disrupt": "1m30s"})
    api.pods["render"]["status"]["startTime"] = stamp(10)
    assert drained(planned(start))
    assert (100 <= api.clock < 110, api.pods) == (True, {})


def test_protected_pod_that_arrives_before_the_cordon_keeps_its_whole_node_running(api, start):
    api.add_pod("cache", "win-1")
    run = planned(start, drain_timeout=60)
    run.steps("claim")
    api.add_pod("render", "win-1", annotations=KARPENTER)
    run.steps("drain")
    assert "karpenter.sh/do-not-disrupt" in reason_to_stop(run)
    assert (api.evictions_asked, api.cordoned()) == ([], [])


def test_protected_pod_does_not_keep_a_broken_node_from_its_repair(api, start):
    api.add_pod("render", "win-1", annotations=KARPENTER)
    api.nodes["win-1"]["status"]["conditions"][0]["status"] = "Unknown"
    assert drained(planned(start))


def add_primary(api):
    api.add_pod("db-1", "win-1", owner="db", kind=DATABASE)
    api.add_spent_budget()
    api.budgets[0]["status"]["expectedPods"] = 1


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize("signal", ["cordon", "third eviction"])
def test_budget_that_an_operator_opens_is_waited_for(api, start, job, signal):
    def operate():
        if api.cordoned() if signal == "cordon" else len(api.evictions_asked) >= 3:
            api.budgets.clear()

    add_primary(api)
    api.meanwhile = operate
    assert drained(planned(start, job))
    assert (api.pods, api.budgets) == ({}, [])


def test_operator_that_never_yields_keeps_its_pod_and_nobody_is_told_to_delete_it(api, start):
    add_primary(api)
    run = planned(start, drain_timeout=60)
    assert not drained(run)
    reason = reason_to_stop(run)
    assert ("budget shop/web" in reason, "exempt" in reason) == (True, False)
    assert (list(api.pods), api.cordoned()) == (["db-1"], [])
    assert 10 <= len(api.evictions_asked) <= 13


@pytest.mark.parametrize("exempt", [[], ["shop/web"]])
def test_successor_of_the_same_name_is_not_deleted(api, start, exempt):
    api.add_pod("db-0", "win-1")
    if exempt:
        api.add_spent_budget()
    api.before_delete = lambda: api.add_pod("db-0", "win-2", uid="successor")
    assert drained(planned(start, kube_drain_exempt_budgets=exempt))
    assert api.pods["db-0"]["metadata"]["uid"] == "successor"


def test_node_that_registered_anew_during_its_removal_is_not_deleted(api, start):
    run = planned(start, "removal")
    assert drained(run)
    api.nodes["win-1"]["metadata"]["uid"] = "successor"
    with pytest.raises(Refusal, match="win-1: another Node has taken the name"):
        run.step("delete")
    assert "win-1" in api.nodes


@pytest.mark.parametrize(("owner", "label"), [("web", "web-1"), (None, "copied")])
def test_users_pod_with_the_probes_label_counts_in_a_namespace_named_like_ours_too(api, start, owner, label):
    api.add_pod("web-1", "win-1", owner=owner, labels={PROBE_LABEL: label}, namespace="mixedfleet-verify-shop")
    api.pods["web-1"]["spec"]["terminationGracePeriodSeconds"] = 3600
    assert "pod mixedfleet-verify-shop/web-1" in start().plan("upgrade")[0]
