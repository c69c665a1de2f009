"""The probe as a part of the gate."""

from __future__ import annotations

import json

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Pod
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout import marks
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.state import (
    CANARIES,
    EVERY_NODE,
    FAILED,
    PASSED,
    REJECTED,
    ROLLED_BACK,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import PROBE_LABEL

NO_WAY_BACK = {"failures": {"win-1": "This job cannot be rolled back."}}


@pytest.fixture(autouse=True)
def linux(api):
    api.add_nodes("linux-1", "linux-2", system="linux")


def change(run, **faults):
    """Takes the next wave as far as its gate. The faults come with the change."""
    run.steps("claim", "drain")
    run.api.upgrade(*run.wave)
    run.api.faults.update({node.replace("_", "-"): [fault] for node, fault in faults.items()})
    run.steps("gate")
    return run.wave


def finish(run):
    run.steps("uncordon", "release")


def mark(api, node):
    return json.loads(api.nodes[node]["metadata"]["annotations"].get(marks.FAILED, "{}"))


def leave_marked(api, start):
    run = start(probe=EVERY_NODE)
    change(run, win_1="no-traffic")
    run.step("gate_after_rollback", **NO_WAY_BACK)
    with pytest.raises(Refusal, match="until this one passes the health gate and the probe"):
        finish(run)
    assert (api.cordoned(), mark(api, "win-1")["probe"]) == (["win-1"], True)


@pytest.mark.parametrize("fault", ["no-traffic", "no-dns", "no-service", "no-log", "no-sandbox"])
def test_canary_that_the_change_broke_is_rolled_back_before_it_gets_work(api, start, fault):
    run = start(probe=CANARIES)
    assert (change(run, win_1=fault), api.cordoned()) == ({"win-1": REJECTED}, ["win-1"])
    api.faults.clear()
    run.steps("gate_after_rollback")
    assert run.wave == {"win-1": ROLLED_BACK}
    with pytest.raises(Refusal, match=r"win-1: its upgrade failed. It failed the probe"):
        finish(run)
    assert (api.cordoned(), api.probes) == ([], {})


def test_canary_that_a_rollback_does_not_mend_is_marked(api, start):
    run = start(probe=CANARIES)
    change(run, win_1="no-dns")
    run.steps("gate_after_rollback", "uncordon")
    assert (run.wave, api.cordoned(), mark(api, "win-1")["probe"]) == ({"win-1": FAILED}, ["win-1"], True)


@pytest.mark.parametrize(("scope", "second"), [(CANARIES, PASSED), (EVERY_NODE, REJECTED)])
def test_only_the_canary_is_probed_unless_every_node_is_to_be(start, scope, second):
    run = start(probe=scope)
    assert change(run) == {"win-1": PASSED}
    finish(run)
    assert (change(run, win_2="no-dns"), run.warnings) == ({"win-2": second}, [])


def test_probe_can_be_switched_off(start):
    assert change(start(probe=EVERY_NODE, kube_probe_gate=False), win_1="no-traffic") == {"win-1": PASSED}


def test_services_that_return_within_the_gates_time_pass(api, start):
    run = start(probe=CANARIES)
    run.steps("claim", "drain")
    api.upgrade("win-1")
    api.faults["win-1"], mended = ["no-service"], api.clock + 200
    api.away = lambda: api.clock > mended and api.faults.clear()
    run.steps("gate")
    assert (run.wave, api.clock > mended) == ({"win-1": PASSED}, True)


@pytest.mark.parametrize("is_new", [False, True])
def test_image_that_cannot_be_pulled_is_reported_and_rolls_nothing_back(api, start, is_new):
    api.faults = {} if is_new else {"win-1": ["no-image"]}
    run = start(probe=CANARIES)
    assert change(run, win_1="no-image") == {"win-1": PASSED}
    finish(run)
    assert (len(run.warnings), api.cordoned()) == (1, [])
    assert "agnhost:" in run.warnings[0].partition("cannot be pulled")[0]


def test_fault_from_before_is_not_the_upgrades_and_the_next_node_is_probed_instead(api, start):
    api.faults["win-1"] = ["no-traffic"]
    run = start(probe=CANARIES)
    assert change(run) == {"win-1": PASSED}
    assert "win-1 does not pass the probe before its upgrade" in run.warnings[0]
    finish(run)
    assert change(run, win_2="no-dns") == {"win-2": REJECTED}


def test_old_fault_does_not_hide_a_new_one(api, start):
    api.faults["win-1"] = ["no-log"]
    run = start(probe=CANARIES)
    run.steps("claim", "drain")
    api.upgrade("win-1")
    api.faults["win-1"].append("no-dns")
    run.steps("gate")
    assert "failed the probe (dns)" in run.rollout.turns[0].troubles[0]


def test_run_that_resumes_knows_what_was_broken_before(api, start):
    api.faults["win-1"] = ["no-dns"]
    start(probe=CANARIES).steps("claim", "drain")
    second = start("here:2", probe=CANARIES)
    second.alive["here:1"] = False
    assert change(second) == {"win-1": PASSED}


def resumed(start):
    second = start("here:2", probe=CANARIES)
    second.alive["here:1"] = False
    return second


def test_run_that_resumes_still_judges_the_canary(api, start):
    start(probe=CANARIES).steps("claim", "drain")
    assert change(resumed(start), win_1="no-dns") == {"win-1": REJECTED}


def test_run_that_resumes_holds_no_old_fault_against_a_node_that_was_not_probed_before(api, start):
    api.faults["win-2"] = ["no-log"]
    first = start(probe=CANARIES)
    change(first)
    finish(first)
    first.steps("claim", "drain")
    assert change(resumed(start)) == {"win-2": PASSED}


def test_run_that_resumes_holds_no_old_fault_against_a_canary_that_had_no_image(api, start):
    api.faults["win-1"] = ["no-image", "no-log"]
    start(probe=CANARIES).steps("claim", "drain")
    assert change(resumed(start), win_1="no-log") == {"win-1": PASSED}


@pytest.mark.parametrize("peers", [["linux_1"], ["win_2"], ["linux_1", "win_2"]])
def test_peer_that_breaks_meanwhile_is_not_held_against_the_canary(api, start, peers):
    api.dns_nodes = ["linux-1"]
    run = start(probe=CANARIES)
    assert change(run, **dict.fromkeys(peers, "no-traffic")) == {"win-1": PASSED}
    assert "nothing is rolled back" in run.warnings[0]


def test_outage_that_breaks_services_during_the_probe_rolls_nothing_back(api, start):
    run = start(probe=CANARIES, kube_gate_timeout=30)
    run.steps("claim", "drain")
    api.upgrade("win-1")
    api.faults["win-1"], begins = ["no-service"], api.clock + 20

    def away():
        if api.clock >= begins + 100:
            api.faults.clear()
        return begins <= api.clock < begins + 100

    api.away = away
    run.steps("gate")
    assert (run.wave, api.probes) == ({"win-1": PASSED}, {})


@pytest.mark.parametrize("fault", ["no-image", "no-dns"])
def test_change_with_no_way_back_does_not_begin_where_the_probe_could_not_pass(api, start, fault):
    api.faults["win-1"] = [fault]
    run = start(probe=EVERY_NODE)
    run.steps("claim", "drain", "gate")
    with pytest.raises(Refusal, match=r"(?s)does not pass before it.*the host was not changed"):
        finish(run)
    assert (api.most_cordoned, api.claims(), mark(api, "win-1")) == (0, {}, {})


@pytest.mark.parametrize("fault", ["no-image", "other-build", "full"])
def test_change_with_no_way_back_goes_no_further_than_a_node_that_cannot_be_probed_after_it(api, start, fault):
    run = start(probe=EVERY_NODE)
    assert change(run, win_1=fault) == {"win-1": REJECTED}
    run.step("gate_after_rollback", **NO_WAY_BACK)
    with pytest.raises(Refusal, match=r"(?s)could not be probed.*did not touch win-2, win-3"):
        finish(run)
    assert (api.cordoned(), mark(api, "win-1")["probe"]) == (["win-1"], True)


def test_marked_node_blocks_other_runs(api, start):
    leave_marked(api, start)
    with pytest.raises(Refusal, match=r"win-1 failed an earlier .*failed the probe"):
        start("far:2", ["win-2"], probe=CANARIES).steps("claim")


@pytest.mark.parametrize("fault", ["no-traffic", "no-image"])
def test_marked_node_stays_marked_until_it_passes_the_probe(api, start, fault):
    leave_marked(api, start)
    run = start("far:2", probe=CANARIES)
    assert change(run, win_1=fault) == {"win-1": FAILED}
    with pytest.raises(Refusal, match="did not touch win-2, win-3"):
        finish(run)
    assert (api.cordoned(), mark(api, "win-1")["probe"]) == (["win-1"], True)

    api.faults.clear()
    run = start("far:3", probe=CANARIES)
    assert change(run) == {"win-1": PASSED}
    finish(run)
    assert (api.cordoned(), mark(api, "win-1")) == ([], {})


def test_another_runs_probe_pod_neither_blocks_a_drain_nor_is_evicted(api, start):
    api.add_pod("server", "win-1", owner=None)
    api.pods["server"]["metadata"].update(namespace="mixedfleet-verify-0a1b2c3d-1", labels={PROBE_LABEL: "server"})
    assert (change(start()), list(api.pods)) == ({"win-1": PASSED}, ["server"])


def test_users_pod_that_carries_the_probes_label_is_drained_like_any_other(api, start):
    api.add_pod("web-1", "win-1")
    api.pods["web-1"]["metadata"]["labels"] = {PROBE_LABEL: "copied"}
    assert Pod.from_api(api.pods["web-1"]).is_workload
    start().steps("claim", "drain")
    assert "web-1" not in api.pods
