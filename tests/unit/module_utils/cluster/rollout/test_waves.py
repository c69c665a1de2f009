from __future__ import annotations

from collections import Counter

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.waves import (
    POOLS,
    Candidate,
    Room,
    plan_waves,
)
from hypothesis import given, settings
from hypothesis import strategies as st

BUDGETS = ["shop/web", "shop/db", "ops/log"]


@st.composite
def fleets(draw):
    candidates = []
    for number in range(draw(st.integers(0, 30))):
        state = draw(st.sampled_from(["up"] * 6 + ["down", "unfinished", "failed"]))
        candidates.append(
            Candidate(
                name=f"n-{number}",
                pool=draw(st.sampled_from(POOLS)),
                zone=draw(st.sampled_from(["", "a", "b"])),
                down=state != "up",
                unfinished=state in ("unfinished", "failed"),
                failed=state == "failed",
                budgets=draw(st.dictionaries(st.sampled_from(BUDGETS), st.integers(1, 3))),
            )
        )
    rooms = {}
    for pool in POOLS:
        limit = 1 if pool == "control-plane" else draw(st.integers(1, 6))
        rooms[pool] = Room(limit, draw(st.integers(-1, limit)))
    return candidates, rooms, {budget: draw(st.integers(0, 6)) for budget in BUDGETS}


@settings(derandomize=True, max_examples=150, deadline=None)
@given(fleets())
def test_any_fleet_gets_waves_that_keep_every_promise(fleet):
    candidates, rooms, allowed = fleet
    by_name = {candidate.name: candidate for candidate in candidates}
    waves = plan_waves(candidates, rooms, allowed)
    order = [by_name[name] for wave in waves for name in wave.nodes]

    assert sorted(c.name for c in order) == sorted(c.name for c in candidates if c.down or rooms[c.pool].free > 0)
    ranks = [(not c.unfinished, POOLS.index(c.pool), not c.failed, not c.down) for c in order]
    assert ranks == sorted(ranks)
    for wave in waves:
        members = [by_name[name] for name in wave.nodes]
        assert {member.pool for member in members} == {wave.pool}
        assert len({member.zone for member in members}) == 1
        assert len(members) <= rooms[wave.pool].limit
        assert sum(not member.down for member in members) <= max(0, rooms[wave.pool].free)
        assert len(members) == 1 or not any(member.failed for member in members)
        for budget, spare in allowed.items():
            shares = [member.budgets[budget] for member in members if budget in member.budgets]
            assert len(shares) <= 1 or sum(shares) <= spare
    for pool in {wave.pool for wave in waves}:
        first, *rest = [wave for wave in waves if wave.pool == pool]
        assert first.canary
        assert len(first.nodes) == 1 or by_name[first.nodes[0]].unfinished
        assert not any(wave.canary for wave in rest)
    assert plan_waves(reversed(candidates), rooms, allowed) == waves


def windows(count, **traits):
    return [Candidate(f"win-{number:02}", "windows", **traits) for number in range(count)]


def sizes(waves):
    return [len(wave.nodes) for wave in waves]


def test_waves_after_the_canary_are_as_large_as_allowed():
    assert sizes(plan_waves(windows(10), {"windows": Room(4, 4)}, {})) == [1, 4, 4, 1]


def test_a_proven_pool_needs_no_second_canary():
    assert sizes(plan_waves(windows(6), {"windows": Room(3, 3)}, {}, proven=["windows"])) == [3, 3]


def test_nodes_that_share_a_tight_budget_are_paired_with_others():
    nodes = [Candidate(name, "linux", budgets={"shop/web": 1} if name < "c" else {}) for name in "abcd"]
    waves = plan_waves(nodes, {"linux": Room(2, 2)}, {"shop/web": 1}, proven=["linux"])
    assert [wave.nodes for wave in waves] == [("a", "c"), ("b", "d")]


def test_a_loose_budget_does_not_shrink_waves():
    waves = plan_waves(windows(9, budgets={"shop/web": 2}), {"windows": Room(4, 4)}, {"shop/web": 8})
    assert Counter(sizes(waves)) == {1: 1, 4: 2}


def test_control_plane_that_goes_last_follows_the_workers_unless_a_run_left_it_unfinished():
    rooms = dict.fromkeys(POOLS, Room(1, 1))
    hosts = [Candidate(f"cp-{n}", "control-plane", unfinished=n == 2, goes_last=True) for n in (1, 2, 3)]
    waves = plan_waves([*hosts, Candidate("worker", "linux")], rooms, {})
    assert [wave.nodes for wave in waves] == [("cp-2",), ("worker",), ("cp-1",), ("cp-3",)]
