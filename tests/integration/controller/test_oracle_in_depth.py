"""The pure oracle at length: each setting by itself, and a kill at every step. It needs no lab."""

import random

import pytest

from tests.oracle.pairs import alone, draw
from tests.oracle.settings import FLANNEL, NETWORKS, SETTINGS
from tests.unit.oracle.verdicts import Oracle, seeded_pair

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def oracle(tmp_path_factory):
    return Oracle(tmp_path_factory.mktemp("controller"))


@pytest.mark.parametrize("setting", SETTINGS, ids=lambda setting: f"{setting.variable} of {setting.group}")
def test_each_change_converges_by_itself(oracle, setting):
    network = setting.network or FLANNEL
    for pair in alone(setting):
        assert oracle.problems(oracle.changed(network, pair), pair.b) == [], pair
    assert oracle.built(network, pair.a).plan(pair.b).lines, "these values show nothing"


@pytest.mark.parametrize("seed", range(10, 30))
def test_many_changes_converge_together(oracle, seed):
    network = NETWORKS[seed % len(NETWORKS)]
    pair = seeded_pair(network, seed, changing=(0.1, 0.3, 1.0)[seed % 3])
    assert oracle.problems(oracle.changed(network, pair), pair.b) == []


def test_the_same_command_finishes_a_change_that_was_killed_at_any_step(oracle):
    pair = seeded_pair(FLANNEL, 0)
    for kill_at in range(oracle.changed(FLANNEL, pair).steps_taken):
        assert oracle.problems(oracle.changed(FLANNEL, pair, kill_at), pair.b) == [], f"killed after {kill_at} steps"


@pytest.mark.parametrize("seed", range(8))
def test_the_earlier_inventory_undoes_a_change_that_was_killed(oracle, seed):
    pair = draw(seed, [each for each in SETTINGS if each.network in (None, FLANNEL) and not each.only_forwards], 0.5)
    for kill_at in random.Random(seed).sample(range(oracle.changed(FLANNEL, pair).steps_taken), 4):
        fleet = oracle.built(FLANNEL, pair.a)
        fleet.apply(pair.b, kill_at)
        fleet.apply(pair.a)
        assert oracle.problems(fleet, pair.a) == [], f"killed after {kill_at} steps"
