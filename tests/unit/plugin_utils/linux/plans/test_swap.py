"""Swap follows the kubelet's failSwapOn, on the hosts that we built."""

from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import jobs
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import prepare, switch

from tests.unit.plugin_utils.linux.host import CONFIG, Host
from tests.unit.plugin_utils.linux.plans.test_runtime import built, built_by_hand, converge, plan, seen, where
from tests.unit.plugin_utils.linux.test_situation import VALID

ALLOWED = {"kubelet_config_extra_args": {"failSwapOn": False}}


@pytest.fixture(autouse=True)
def _valid_certificates(monkeypatch):
    monkeypatch.setattr(jobs, "credentials_of", lambda *_arguments: VALID)


def with_kubelet(host, more=""):
    host.files[CONFIG] = f"apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n{more}"
    return host


def commands(batch):
    return [" ".join(step.arguments["command"]) for step in batch.steps if step.do == "system.run"]


def test_swap_that_was_turned_on_by_hand_goes_off_only_where_our_kubelet_would_not_start():
    assert plan(with_kubelet(built({})), {}, swap_is_on=True) == [("turn swap off", "drain")]
    assert plan(with_kubelet(built({}), "failSwapOn: false\n"), {}, swap_is_on=True) == []
    assert plan(with_kubelet(built_by_hand()), {}, swap_is_on=True) == []


def test_swap_comes_back_in_the_turn_that_allows_it_and_goes_again_in_its_rollback():
    host = with_kubelet(built({}))
    host._note({"masked_swap": True})
    look = seen(host, ALLOWED)
    turn = switch.switch(look, "first")
    host.carry_out(turn)
    assert (commands(turn), plan(host, ALLOWED)) == (["systemctl unmask swap.target", "swapon --all"], [])

    back = switch.roll_back(replace(look, facts=replace(host.facts(look.site), swap_is_on=True)), "first")
    host.carry_out(back)

    assert (commands(back), host.state.masked_swap) == (["systemctl mask swap.target", "swapoff --all"], True)


def test_swap_that_a_flag_allows_stays():
    flag = {"kubelet_flags": {"/etc/default/kubelet": ["--fail-swap-on"]}}
    custom = {"kubelet_custom_flags": ["--fail-swap-on=false"]}

    assert plan(with_kubelet(built({})), {}, swap_is_on=True, **flag) == []
    assert "turn swap off" not in dict(plan(with_kubelet(built({})), custom, swap_is_on=True))


def test_swap_goes_off_in_the_turn_that_no_longer_allows_it():
    host = with_kubelet(built({}))
    converge(host, ALLOWED)

    assert ("turn swap off", "drain") in plan(host, {}, swap_is_on=True)


@pytest.mark.parametrize(("variables", "goes_off"), [({}, True), (ALLOWED, False)])
def test_a_new_host_loses_its_swap_unless_its_kubelet_will_allow_it(variables, goes_off):
    situation = Host().situation(where(variables))
    with_swap = replace(situation, facts=replace(situation.facts, swap_in_fstab=True))
    assert ("turn swap off" in prepare.prepare(with_swap).lines) == goes_off
