import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.plan import Host as RolloutHost
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.host import (
    CONTROL_PLANE,
    DRAIN,
    LIVE,
    RESTART,
    Host,
    PlanStep,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.turns import with_novelties, with_turn

NEW = Version(1, 34, 3)


@pytest.mark.parametrize(
    ("costs", "turn", "static_pods"),
    [
        ([LIVE], None, False),
        ([LIVE, RESTART], RESTART, False),
        ([RESTART, DRAIN], DRAIN, False),
        ([CONTROL_PLANE], None, True),
        ([CONTROL_PLANE, RESTART], RESTART, True),
    ],
)
def test_a_host_gets_one_turn_at_the_highest_cost_of_its_steps(costs, turn, static_pods):
    found = with_turn(RolloutHost("a", "a"), Host("a", steps=[PlanStep(cost, cost) for cost in costs]))
    assert ((DRAIN if found.drains else RESTART) if found.needs_roll else None) == turn
    assert found.changes_control_plane == static_pods


def test_a_job_with_no_steps_drains():
    found = with_turn(RolloutHost("a", "a", changes=["KB1"]), Host("a", needs_roll=True))
    assert (found.needs_roll, found.drains, found.changes) == (True, True, ["KB1"])


def rolled(name, *changes, version=NEW, os="linux"):
    return RolloutHost(name, name, version=version, target_version=NEW, needs_roll=True, changes=list(changes), os=os)


def test_unlike_changes_are_each_new():
    hosts = [rolled("a", "maxPods 50"), rolled("b", "maxPods 50", "a gate"), rolled("c", "x", os="windows")]
    assert [host.novelties for host in with_novelties(hosts)] == [
        ["linux: maxPods 50"],
        ["linux: maxPods 50", "linux: a gate"],
        [],
    ]


def test_where_a_node_comes_from_is_nothing_new():
    hosts = [rolled("a", "from 1.32", version=Version(1, 32, 3)), rolled("b", "from 1.33", version=Version(1, 33, 4))]
    assert with_novelties(hosts) == hosts
