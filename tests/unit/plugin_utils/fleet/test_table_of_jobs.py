from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet import log
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.host import DRAIN, PlanStep
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.jobs import JOBS, TASK_FILES
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.plan import make_plan

from tests.unit.plugin_utils.fleet.test_plan import Fleet, cluster, inventory, joined
from tools.environment import REPOSITORY

RESTART = [PlanStep("restart", DRAIN)]


def fleet(*hosts):
    names = [host.node_name for host in hosts]
    looked = {host.node_name: replace(host, target_version=None) for host in hosts}
    return Fleet(inventory(names), cluster(*names), looked)


@pytest.mark.parametrize("name", JOBS)
def test_every_file_that_a_job_names_exists(name):
    job = JOBS[name]
    files = [getattr(job, key).split("/") for key in TASK_FILES if getattr(job, key)]
    paths = [
        f"roles/{role}/tasks/{file}.yml"
        for named, file in files
        for role in (("linux_node", "windows_node") if named == "node" else (named,))
    ]
    assert [path for path in (job.playbook, *paths) if not (REPOSITORY / path).is_file()] == []


def test_job_has_only_its_own_steps_and_plays():
    found = fleet(joined("cp-1", labels={"drifted": "yes"}), joined("win-1", steps=RESTART))
    plan = make_plan(found, "reboot")
    assert (plan.steps, plan.parts) == ({"win-1": RESTART}, {"cp-1": ["rollout"], "win-1": ["rollout"]})
    assert list(log.plan_lines(found, plan, JOBS["reboot"])) == ["Plan: reboot on 1 host."]
    assert log.closing_line(plan, 9, JOBS["reboot"], rolled=["win-1"], failed=()) == "Done in 9 s: 1 rebooted."


def test_host_in_the_middle_of_an_upgrade_is_refused_only_if_the_job_would_disturb_it():
    assert make_plan(fleet(joined("web-1", is_switching=True)), "reboot").rolls == []
    with pytest.raises(Refusal, match=r"web-1: An upgrade of it was interrupted"):
        make_plan(fleet(joined("web-1", is_switching=True, steps=RESTART)), "reboot")


def test_host_that_has_lost_its_node_is_not_counted():
    found = replace(fleet(joined("web-1", steps=RESTART), joined("web-2", steps=RESTART)), cluster=cluster("web-1"))
    line = log.closing_line(make_plan(found, "reboot"), 9, JOBS["reboot"], rolled=["web-1"], failed=())
    assert line == "Done in 9 s: 1 rebooted."
