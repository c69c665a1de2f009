import math

import pytest
import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.legs import Leg, Member, plan_legs
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.route import unnamed_minors, waypoints
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions, NodeVersions
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from hypothesis import given, settings
from hypothesis import strategies as st

CHOSEN = [Version(1, minor, 5) for minor in range(28, 45)]


def at(minor, patch=2):
    return Version(1, minor, patch)


def planned(servers, kubelets, target, left_out=(), **unlike):
    fleet = FleetVersions(dict(servers), {name: NodeVersions(version) for name, version in kubelets.items()})
    members = {
        name: Member(target, waypoints(servers[name], target, servers.values(), CHOSEN) if name in servers else ())
        for name in kubelets
        if name not in left_out
    }
    return plan_legs(fleet, {**members, **unlike}, list(servers))


def moves(servers, kubelets, target):
    """Each as the table that it changes, a name and a version."""
    legs, verdict = planned(servers, kubelets, target)
    assert verdict.problems == []
    for leg in legs:
        yield from ((servers, name, leg.version) for name in leg.api_servers)
        yield from ((kubelets, name, version) for name, version in leg.stops.items())
    for table in (servers, kubelets):
        yield from [(table, name, target) for name in table if table[name] != target]


@settings(max_examples=150, derandomize=True)
@given(st.integers(1, 3), st.lists(st.integers(0, 3), min_size=4, max_size=6), st.integers(1, 8), st.integers(1, 40))
def test_any_route_keeps_the_skew_policy_with_the_fewest_drains_also_when_it_is_cut(count, lags, minors, cut):
    servers, target = {f"n{number}": at(33) for number in range(count)}, at(33 + minors, 9)
    kubelets = {f"n{number}": at(33 - lag) for number, lag in enumerate(lags)}
    fewest = {name: math.ceil((target.minor - version.minor) / 3) for name, version in kubelets.items()}
    drains = dict.fromkeys(kubelets, 0)
    for most in (cut, math.inf):
        for number, (table, name, version) in enumerate(moves(servers, kubelets, target)):
            if number >= most:
                break
            assert version > table[name]
            assert table is kubelets or version.minor == table[name].minor + 1
            table[name] = version
            drains[name] += table is kubelets
            oldest, newest = min(servers.values()), max(servers.values())
            assert newest.minor - oldest.minor <= 1
            assert all(kubelet <= oldest and newest.minor - kubelet.minor <= 3 for kubelet in kubelets.values())
    assert ({*servers.values(), *kubelets.values()}, drains) == ({target}, fewest)
    assert list(moves(servers, kubelets, target)) == []


def test_two_minors_need_no_stop():
    legs, verdict = planned({"cp": at(32)}, {"cp": at(32), "win": at(32)}, at(34))
    assert (legs, verdict.problems) == ([Leg(at(33, 5), ["cp"])], [])


def test_a_node_at_the_limit_catches_up_before_the_control_plane_moves():
    legs, _verdict = planned({"cp": at(34)}, {"cp": at(34), "win": at(31)}, at(35))
    assert legs == [Leg(at(34), [], {"win": at(34)})]


def test_a_node_goes_no_further_than_its_own_version():
    legs, verdict = planned({"cp": at(34)}, {"cp": at(34), "win": at(31)}, at(35), win=Member(at(32)))
    assert (legs[0].stops, verdict.problems) == ({"win": at(32)}, [])


@pytest.mark.parametrize(
    "how", [{"left_out": ["win"]}, {"win": Member(at(32))}, {"win": Member(at(36), can_stop=False)}]
)
def test_a_node_that_cannot_keep_up_refuses_the_whole_route(how):
    legs, verdict = planned({"cp": at(32)}, {"cp": at(32), "win": at(32)}, at(36), **how)
    assert (legs, "win: kubelet v1.32.2 is too far behind" in verdict.problems[0]) == ([], True)


def test_a_route_takes_the_whole_control_plane():
    both = {"a": at(32), "b": at(32)}
    assert planned(both, both, at(34), left_out=["b"])[1].problems[0].startswith("b: not in this run")
    unlike = Member(at(34), [at(33, 1)])
    assert "v1.33.1 and v1.33.5" in planned(both, both, at(34), b=unlike)[1].problems[0]


def test_a_gap_in_the_route_is_never_jumped():
    assert "skips a minor" in planned({"a": at(32)}, {"a": at(32)}, at(35), a=Member(at(35), [at(34)]))[1].problems[0]


def test_a_minor_that_is_begun_is_finished_at_its_own_patch():
    assert waypoints(at(32), at(35), [at(32), at(33, 1)], CHOSEN) == [at(33, 1), at(34, 5)]
    assert waypoints(at(33, 1), at(34), [at(33, 1)], [], begun=at(33, 1)) == [at(33, 1)]
    assert waypoints(at(33, 1), at(34), [at(33, 1)], [], begun=at(34)) == []


@settings(max_examples=50, derandomize=True)
@given(st.integers(34, 39), st.sets(st.sampled_from(CHOSEN), max_size=5))
def test_the_printed_line_completes_the_route_and_keeps_what_was_named(minor, named):
    def problems(chosen):
        return list(unnamed_minors(at(32), at(minor), waypoints(at(32), at(minor), [at(32)], chosen), chosen))

    found = problems(sorted(named))
    assert bool(found) == (not {version.minor for version in named} >= set(range(33, minor)))
    for problem in found:
        pasted = list(map(Version.parse, yaml.safe_load(problem.splitlines()[-1])["kube_route_versions"]))
        assert (problems(pasted), named <= set(pasted)) == ([], True)
