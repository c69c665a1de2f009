"""How any difference of a joined host goes out, whichever part of the host it is about."""

from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.host import DRAIN, LIVE, RESTART
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import differences, jobs, steps
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.difference import Difference
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import switch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import Situation

from tests.unit.plugin_utils.linux.host import kills, node
from tests.unit.plugin_utils.linux.test_situation import NODE, VALID, site

FILE = "/etc/containerd/config.toml"
SAME, NEWER = site(NODE, version="1.33.4"), site(NODE, version="1.34.3")


@pytest.fixture
def wanting(monkeypatch):
    def want(cost, **traits):
        def source(situation):
            if situation.texts.get(FILE) != "new":
                changing = [steps.note(supplied=["noted"]), steps.write(FILE, "new", shown=True)]
                yield Difference("a new file", cost, changing, restarts_containerd=cost != LIVE, **traits)

        monkeypatch.setattr(differences, "SOURCES", [source])

    monkeypatch.setattr(jobs, "credentials_of", lambda *_arguments: VALID)
    return want


def old_node():
    host = node()
    host.files[FILE] = host.containerd_config = "old"
    return host


def seen(host, where=SAME):
    facts = host.facts(where)
    return Situation(facts, where, jobs.look(facts, where, "cluster", 0, with_files=True).host)


def test_a_live_difference_is_mended_with_no_turn(wanting):
    wanting(LIVE)
    host = old_node()
    (step,) = seen(host).host.steps
    assert (step.cost, step.files[0].before, step.files[0].after) == (LIVE, "old", "new")
    assert not seen(host).host.needs_roll

    host.carry_out(switch.stage(seen(host)))

    assert (host.files[FILE], seen(host).host.steps) == ("new", [])


@pytest.mark.parametrize("cost", [RESTART, DRAIN])
def test_a_turn_for_settings_downloads_nothing_and_restarts_the_kubelet_only_when_drained(wanting, cost):
    wanting(cost)
    situation = seen(old_node())

    done = [step.do for step in switch.switch(situation, "first").steps]

    assert situation.host.needs_roll
    assert not switch.stage(situation)
    assert ("node.restart_kubelet" in done, "node.kubeadm" in done) == (cost == DRAIN, False)


@pytest.mark.parametrize("cost", [RESTART, DRAIN])
def test_a_turn_killed_at_any_point_is_finished_at_its_cost_and_can_still_be_rolled_back(wanting, cost):
    wanting(cost)
    for host in kills(old_node, lambda host: switch.switch(seen(host), "first")):
        assert {step.cost for step in seen(host).host.steps} <= {cost}
        if seen(host).host.needs_roll:
            host.carry_out(switch.switch(seen(host), "first"))
        assert (host.containerd_config, seen(host).host.steps) == ("new", [])

        host.carry_out(switch.roll_back(seen(host), "first"))
        assert (host.containerd_config, host.state.supplied, host.state.turn) == ("old", [], "")
        assert not switch.roll_back(seen(host), "first")


def test_what_can_wait_is_no_step_and_goes_out_with_the_next_drain(wanting):
    wanting(RESTART, waits=True)
    host = old_node()
    assert seen(host).host.steps == []

    host.carry_out(switch.stage(seen(host, NEWER)))
    host.carry_out(switch.switch(seen(host, NEWER), "first"))

    assert (host.running, host.containerd_config) == ("1.34.3", "new")


def test_a_host_that_kubespray_manages_is_not_compared(wanting):
    wanting(DRAIN)
    assert jobs.look(replace(old_node().facts(SAME), kubespray=True), SAME, "cluster", 0).host.steps == []


def test_the_problems_of_every_source_are_told_together(wanting, monkeypatch):
    def refusing(problem):
        def source(_situation):
            raise Refusal(problem)

        return source

    monkeypatch.setattr(differences, "SOURCES", [refusing("One."), refusing("Two.")])
    with pytest.raises(Refusal) as refused:
        seen(old_node())
    assert refused.value.problems == ["One.", "Two."]
