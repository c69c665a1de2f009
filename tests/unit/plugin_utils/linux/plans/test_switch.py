from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import switch

from tests.unit.plugin_utils.linux.host import CONFIG, kills, node
from tests.unit.plugin_utils.linux.test_situation import NODE, V, site

PATCH = {"target": "kubeletconfiguration", "type": "strategic", "patch": {"maxPods": 77}}
WHERE = site(NODE, version="1.34.3", kubeadm_patches=[PATCH])
BOTH_WAYS = pytest.mark.parametrize("method", ["binary", "apt"])


def staged(method="binary"):
    host = node(method=method)
    host.carry_out(switch.stage(host.situation(WHERE)))
    return host


def forward(host, rollout="first"):
    return switch.switch(host.situation(WHERE), rollout)


def back(host, rollout="first"):
    return switch.roll_back(host.situation(WHERE), rollout)


def in_use(host):
    return host.running, {path: text for path, text in host.files.items() if "/mixedfleet/" not in path}


@BOTH_WAYS
def test_staging_touches_nothing_that_runs_and_is_done_once(method):
    host = staged(method)

    assert in_use(host) == in_use(node(method=method))
    assert all(step.transient for step in switch.stage(host.situation(WHERE)).steps)


@BOTH_WAYS
def test_the_looks_reading_without_its_secrets_gives_the_same_staging(method):
    situation = node(method=method).situation(WHERE)

    assert switch.stage(replace(situation, facts=situation.facts.public())) == switch.stage(situation)


@BOTH_WAYS
def test_a_switch_killed_at_any_point_is_finished_and_can_still_be_rolled_back(method):
    whole = staged(method)
    whole.carry_out(forward(whole))
    assert (whole.running, whole.kubeadm_runs) == ("1.34.3", ["upgrade node"])
    assert "maxPods: 77" in whole.files[CONFIG]

    for host in kills(lambda: staged(method), forward):
        host.carry_out(switch.stage(host.situation(WHERE)))
        host.carry_out(forward(host))
        assert in_use(host) == in_use(whole)
        assert not forward(host)

        host.carry_out(back(host))
        assert in_use(host) == in_use(node(method=method))


@BOTH_WAYS
def test_a_switch_killed_at_any_point_is_rolled_back(method):
    for host in kills(lambda: staged(method), forward):
        host.carry_out(back(host))

        assert in_use(host) == in_use(node(method=method))
        assert not back(host)


def test_a_rollback_killed_at_any_point_is_finished():
    def switched():
        host = staged()
        host.carry_out(forward(host))
        return host

    for host in kills(switched, back):
        host.carry_out(back(host))

        assert (in_use(host), host.state.switching) == (in_use(node()), False)


def test_another_rollouts_switch_is_not_rolled_back():
    host = staged()
    host.carry_out(forward(host))

    assert not back(host, "second")


def test_only_the_files_that_a_full_disk_emptied_are_put_back():
    host, begun = staged(), str(paths.KUBELET_INSTANCE_CONFIG)
    plan = forward(host)
    host.carry_out(plan, killed_after=[step.do for step in plan.steps].index("node.kubeadm"))
    host.files |= {CONFIG: "", begun: "", str(paths.KUBELET_FLAGS): "rewritten"}

    host.carry_out(forward(host))

    assert (host.running, host.files.get(begun), host.files[str(paths.KUBELET_FLAGS)]) == ("1.34.3", None, "rewritten")


def test_a_switch_keeps_only_the_present_and_the_previous_release():
    host = staged()
    host.files[f"{paths.RELEASES}/v1.31.0/kubeadm"] = "1.31.0"

    host.carry_out(forward(host))

    assert {V(host.files[path]) for path in host.below(paths.RELEASES)} == {V("1.33.4"), V("1.34.3")}
