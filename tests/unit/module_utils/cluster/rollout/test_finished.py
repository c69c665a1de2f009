"""The record of the hosts that a command has finished, and the nodes that one job leaves to another."""

import json

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import Client
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout import (
    availability,
    drain,
    finished,
    next_wave,
    plan,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.ledger import renew_claims
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.session import Session
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.settings import RolloutSettings
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.state import Caller, Rollout
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.steps import plan_rollout
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.jobs import JOBS

from tests.unit.module_utils.cluster.rollout.simulation.added_jobs import JobStory, MeetingStory
from tests.unit.module_utils.cluster.rollout.test_simulation import broken_promise, cut_out

STORIES = 40
Standing = availability.Standing
CUTS = {
    "a finished host is noted": (JobStory, "once", finished.note, "changed[target.node] = target.stamp", "pass"),
    "a new boot counts": (JobStory, "once", finished.brought_up_to_date, "if has_restarted or ", "if "),
    "a changed host is only judged": (JobStory, "once", drain.drain, " if not turn.target.is_changed", ""),
    "two runs share the record": (JobStory, "once", next_wave.claim_wave, "rollout.command", "''"),
    "the record ends with the run": (
        JobStory,
        "afresh",
        finished.forget,
        "if is_shared else set()",
        "| {*old.changed}",
    ),
    "another job's node is left to it": (MeetingStory, "gate", Standing.why_not_ours, "job not in self.left_to", "1"),
}


@pytest.fixture
def begin(api, start):
    """Plans a job as the playbook does, after any earlier run has died."""

    def planned(job="run_drained", nodes=None, command="same", **looked):
        api.clock += 1000
        run, row = start(f"at-{api.clock}:1"), JOBS[job]
        settings = RolloutSettings(kube_max_unavailable="2", kube_after_uncordon_tasks="hook.yml")
        run.rollout = Rollout(row.title, settings=settings, command=command * row.remembers, left_to=row.left_to)
        looked = {"needs_roll": True, "settings": settings, **looked}
        hosts = [plan.Host(name, name, **looked) for name in nodes or api.nodes]
        session = Session(Client(api, 0), run.rollout, Caller(run.name))
        made = plan_rollout(session, hosts)
        run.said = "\n".join([*made["lines"], *made["problems"], *session.warnings])
        run.due, run.is_refused = [target.node for target in run.rollout.pending], bool(made["problems"])
        return run

    return planned


def roll_a_wave(run):
    run.steps("claim", "drain", "gate", "uncordon", "release")


def fail_a_wave(run):
    run.steps("claim", "drain")
    for phase in ("gate", "gate_after_rollback"):
        run.step(phase, failures=dict.fromkeys(run.wave, "No firmware."))
    run.steps("uncordon")
    with pytest.raises(Refusal):
        run.steps("release")


def test_same_command_goes_on_and_says_so_while_another_takes_every_host(api, begin):
    run = begin()
    roll_a_wave(run)
    run.steps("claim")
    renew_claims(Client(api, 0), run.name, 60)
    again = begin()
    assert (again.due, "win-1: finished by an earlier run of this command" in again.said) == (["win-2", "win-3"], True)
    assert begin(command="other").due == begin(work="another file").due == ["win-1", "win-2", "win-3"]


def test_finished_run_leaves_the_ledger_as_the_first_release_wrote_it(api, begin):
    run = begin()
    while run.rollout.pending:
        roll_a_wave(run)
    assert begin().due == []
    run.steps("forget")
    assert json.loads(api.ledger["data"]["claims.json"]) == {"format": 1, "claims": {}}


@pytest.mark.parametrize(("days", "first"), [(14, "win-2"), (28, "win-1")])
def test_record_outlasts_a_fortnight_and_not_a_month(api, begin, days, first):
    roll_a_wave(begin())
    api.clock += days * 24 * 3600
    assert begin().due[0] == first


@pytest.mark.parametrize(("offered", "first"), [(["KB1"], "win-2"), (["KB2"], "win-1")])
def test_finished_host_gets_another_turn_for_an_update_that_is_new(begin, offered, first):
    roll_a_wave(begin("patch_windows", changes=["KB1"]))
    assert begin("patch_windows", changes=offered).due[0] == first


def test_patched_host_is_not_drained_again_after_a_kill_that_follows_its_uncordon(api, begin):
    begin("patch_windows", changes=["KB1"]).steps("claim", "drain", "gate", "uncordon")
    run = begin("patch_windows", needs_roll=False)
    run.steps("claim", "drain")
    assert (list(run.wave), run.rollout.errand, api.cordoned()) == (["win-1"], "", [])


def test_node_that_has_joined_or_was_made_anew_is_not_finished(api, begin):
    run = begin()
    roll_a_wave(run)
    roll_a_wave(run)
    del api.nodes["win-3"]
    api.add_nodes("win-4")
    api.nodes["win-2"]["metadata"]["uid"] = "new"
    assert begin().due == ["win-2", "win-4"]


def test_kill_after_the_uncordon_costs_no_second_drain_and_no_hook(api, begin):
    begin().steps("claim", "drain", "gate", "uncordon")
    run = begin()
    run.steps("claim", "drain")
    assert (list(run.wave), run.rollout.errand, api.cordoned()) == (["win-1"], "", [])
    run.steps("gate", "uncordon")
    assert (run.rollout.errand, run.rollout.errand_hosts) == ("after_uncordon", ["win-1"])


@pytest.mark.parametrize(("boot", "errand"), [("7", "change"), ("8", ""), ("", "change")])
def test_restart_that_was_cut_short_is_repeated_only_if_it_is_not_known_to_have_happened(begin, boot, errand):
    begin("reboot", boot_id="7").steps("claim", "drain")
    run = begin("reboot", boot_id=boot)
    run.steps("claim", "drain")
    assert (list(run.wave), run.rollout.errand) == (["win-1"], errand)


@pytest.mark.parametrize("report", [{"failures": {"win-1": "No firmware."}}, {"lost": ["win-1"]}])
def test_host_that_failed_or_was_lost_is_not_finished(begin, report):
    run = begin()
    run.steps("claim", "drain")
    run.step("gate", **report)
    again = begin()
    again.steps("claim", "drain")
    assert (again.rollout.errand, again.rollout.errand_hosts) == ("change", ["win-1"])


def test_host_that_failed_the_gate_gets_its_change_again(api, begin):
    run = begin()
    run.steps("claim", "drain")
    api.silent.add("win-1")
    run.steps("gate")
    run.step("gate_after_rollback", failures={"win-1": "No way back."})
    run.steps("uncordon")
    again = begin()
    again.steps("claim", "drain")
    assert (again.rollout.errand, again.rollout.errand_hosts) == ("change", ["win-1"])


def test_slice_that_ends_leaves_the_record_of_one_that_is_at_work(api, begin):
    first, second = begin(nodes=["win-1"]), begin(nodes=["win-2", "win-3"])
    roll_a_wave(first)
    roll_a_wave(second)
    second.steps("claim")
    first.steps("forget")
    assert begin().due == ["win-1", "win-3"]


def test_upgrade_leaves_a_node_out_of_service_whose_tasks_failed(api, begin):
    fail_a_wave(begin())
    idle, due = begin("upgrade", needs_roll=False), begin("upgrade")
    assert (idle.due, idle.is_refused, due.is_refused) == ([], False, True)
    for run in (idle, due):
        assert "its task file has failed. Finish that with run-drained.yml" in run.said
    assert "finish it with run-drained.yml" in begin("upgrade", ["win-2"]).said


@pytest.mark.parametrize("job", ["upgrade", "run_drained"])
def test_failed_node_can_be_removed_and_a_killed_removal_hands_it_to_no_other_job(begin, job):
    fail_a_wave(begin(job))
    removal = begin("reset", ["win-1"])
    removal.steps("claim", "drain")
    assert (removal.is_refused, removal.rollout.phase) == (False, "delete")
    assert begin("reboot").is_refused


@pytest.mark.parametrize(
    ("left_by", "steps", "met_by", "is_refused"),
    [
        ("upgrade", ("claim", "drain"), "reboot", True),
        ("upgrade", ("claim",), "reboot", False),
        ("reboot", ("claim", "drain"), "upgrade", False),
    ],
)
def test_only_a_half_made_change_is_left_to_its_own_job(begin, left_by, steps, met_by, is_refused):
    begin(left_by).steps(*steps)
    assert begin(met_by).is_refused == is_refused


@pytest.mark.parametrize("story", [JobStory, MeetingStory])
def test_promises_hold_for_jobs_that_cannot_be_read_back(story):
    assert {seed: promise for seed in range(STORIES) if (promise := broken_promise(seed, story))} == {}


@pytest.mark.parametrize("safeguard", CUTS)
def test_those_stories_fail_without_each_of_their_safeguards(monkeypatch, safeguard):
    story, promise, *cut = CUTS[safeguard]
    cut_out(monkeypatch, *cut)
    assert any(broken_promise(seed, story) == promise for seed in range(STORIES))
