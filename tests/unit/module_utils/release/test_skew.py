"""The oracle lists the allowed minors as upstream's examples do, and shares no code with the rules."""

import itertools
import random

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release import skew
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions, NodeVersions
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from hypothesis import given
from hypothesis import strategies as st

MINORS = range(20, 39)


def at(minor, patch=0):
    return Version(1, minor, patch)


def node_minors(apiserver):
    return {minor for minor in range(apiserver - 3, apiserver + 1) if minor >= 25 or minor >= apiserver - 2}


def breakers(fleet):
    """The names of whatever upstream's policy does not support."""
    servers = {version.minor for version in fleet.apiservers.values()}
    for_nodes = set.intersection(*map(node_minors, servers))
    for_controllers = set.intersection(*({minor, minor - 1} for minor in servers))
    found = {
        host for host, version in fleet.apiservers.items() if version.minor not in (max(servers), max(servers) - 1)
    }
    for components in (fleet.controller_managers, fleet.schedulers):
        found |= {host for host, version in components.items() if version.minor not in for_controllers}
    for name, node in fleet.nodes.items():
        kubelet, proxy = node.kubelet.minor, (node.kube_proxy or node.kubelet).minor
        reach = 3 if proxy >= 25 else 2
        if not {kubelet, proxy} <= for_nodes or kubelet not in range(proxy - reach, proxy + reach + 1):
            found.add(name)
    return found


def random_fleet(seed):
    dice = random.Random(seed)
    middle = dice.randint(24, 36)

    def near(below):
        suffix = dice.choice(("", "+rke2r1", "-eks-113cf36"))
        return Version(1, dice.randint(middle - below, middle + 1), dice.randint(0, 9), suffix)

    return FleetVersions(
        apiservers={f"cp-{n}": near(1) for n in range(dice.randint(1, 3))},
        nodes={f"node-{n}": NodeVersions(near(4), dice.choice((None, near(4)))) for n in range(3)},
        controller_managers={f"manager-{n}": near(2) for n in range(2)},
        schedulers={f"scheduler-{n}": near(2) for n in range(2)},
    )


def rules(violations):
    return {violation.rule for violation in violations}


@given(st.integers())
def test_exactly_the_hosts_outside_the_policy_are_named(seed):
    fleet = random_fleet(seed)
    violations = skew.violations(fleet)
    assert {violation.subject for violation in violations} == breakers(fleet)
    assert all(violation.message.startswith(f"{violation.subject}: ") for violation in violations)


@pytest.mark.parametrize("servers", [(34,), (33, 34), (32, 34), (27,), (26, 27), (24,)])
def test_every_pair_of_kubelet_and_kube_proxy_is_judged_as_upstream_does(servers):
    nodes = {f"{a}/{b}": NodeVersions(at(a, 9), at(b, 9)) for a, b in itertools.product(MINORS, MINORS)}
    fleet = FleetVersions({f"cp-{minor}": at(minor) for minor in servers}, nodes)
    assert {violation.subject for violation in skew.violations(fleet)} == breakers(fleet)


@pytest.mark.parametrize(
    ("servers", "kubelets", "controllers"), [((34,), [31, 32, 33, 34], [33, 34]), ((33, 34), [31, 32, 33], [33])]
)
def test_upstreams_own_examples_hold(servers, kubelets, controllers):
    def allowed(field, value):
        apiservers = {f"cp-{minor}": at(minor) for minor in servers}
        return [m for m in MINORS if not skew.violations(FleetVersions(apiservers, **{field: {"x": value(at(m))}}))]

    assert allowed("nodes", NodeVersions) == kubelets
    assert allowed("controller_managers", lambda version: version) == controllers
    assert allowed("schedulers", lambda version: version) == controllers


def test_kubeadm_manages_its_own_control_plane_or_the_one_before_and_kubelets_three_behind():
    allowed = {
        (kubeadm, kubelet)
        for kubeadm, kubelet in itertools.product(MINORS, MINORS)
        if not skew.violations(FleetVersions({"cp": at(33)}, {"win": NodeVersions(at(kubelet), kubeadm=at(kubeadm))}))
    }
    assert allowed == {(33, 30), (33, 31), (33, 32), (33, 33), (34, 31), (34, 32), (34, 33)}


def test_another_major_version_is_outside_the_policy():
    assert rules(skew.violations(FleetVersions({"cp": at(33)}, {"win": NodeVersions(Version(2, 33, 0))}))) == {
        "kubelet-too-new"
    }


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (at(33, 4), set()),
        (at(33, 9), set()),
        (at(34), set()),
        (at(33, 3), {"downgrade"}),
        (at(35), {"skipped-minor", "kubelet-too-old"}),
    ],
)
def test_control_plane_moves_forward_by_at_most_one_minor(target, expected):
    assert (
        rules(skew.upgrade_violations(FleetVersions({"cp": at(33, 4)}, {"win": NodeVersions(at(31))}), target))
        == expected
    )


def test_node_that_the_upgrade_would_strand_is_named_with_the_version_to_bring_it_to():
    fleet = FleetVersions({"cp": at(33)}, {"old": NodeVersions(at(30)), "new": NodeVersions(at(33))})
    assert skew.violations(fleet) == []
    (violation,) = skew.upgrade_violations(fleet, at(34))
    assert violation.subject == "old"
    assert "1.31 or newer" in violation.message


def test_kubelet_on_a_later_patch_than_the_target_is_not_downgraded():
    assert skew.upgrade_steps(FleetVersions({"cp": at(33, 4)}, {"win": NodeVersions(at(33, 9))}), at(33, 4)) == []


@given(st.integers(0, 1), st.lists(st.integers(0, 2), max_size=4))
def test_fleet_is_within_the_policy_after_every_step_and_ends_at_the_target(lead, lags):
    servers, target = {"cp-1": at(33 + lead), "cp-2": at(33)}, at(34, 3)
    state = {"kube-apiserver": servers}
    state |= {name: dict.fromkeys(servers, at(33)) for name in ("kube-controller-manager", "kube-scheduler")}
    state |= {name: {f"n{n}": at(33 - lag) for n, lag in enumerate(lags)} for name in ("kubelet", "kube-proxy")}

    def fleet():
        nodes = {name: NodeVersions(version, state["kube-proxy"][name]) for name, version in state["kubelet"].items()}
        return FleetVersions(servers, nodes, state["kube-controller-manager"], state["kube-scheduler"])

    assert skew.upgrade_violations(fleet(), target) == []
    for step in skew.upgrade_steps(fleet(), target):
        state[step["component"]][step["subject"]] = Version.parse(step["to"])
        assert breakers(fleet()) == set()
    assert {version for versions in state.values() for version in versions.values()} == {target}
    assert skew.upgrade_steps(fleet(), target) == []


@given(st.lists(st.integers(30, 33), max_size=4), st.integers(32, 35))
def test_an_upgrade_of_a_sound_fleet_is_refused_exactly_when_kube_skew_check_refuses_it(kubelets, minor):
    nodes = {"cp": NodeVersions(at(33)), **{f"n{n}": NodeVersions(at(each)) for n, each in enumerate(kubelets)}}
    fleet = FleetVersions({"cp": at(33)}, nodes)
    verdict = skew.judge(fleet, dict.fromkeys(nodes, at(minor)), {"cp"})
    assert bool(verdict.problems) == bool(skew.upgrade_violations(fleet, at(minor)))


@given(st.integers(0, 1), st.integers(28, 36))
def test_a_host_joins_exactly_when_the_policy_holds_with_it(lead, minor):
    servers, newcomer = {"cp-1": at(33 + lead), "cp-2": at(33)}, {"new": NodeVersions(at(minor))}
    assert bool(skew.judge(FleetVersions(servers), joining=newcomer).problems) == bool(
        breakers(FleetVersions(servers, newcomer))
    )


def test_a_newcomer_is_judged_against_the_control_plane_as_the_same_run_leaves_it():
    fleet, newcomer = FleetVersions({"cp": at(33)}, {"cp": NodeVersions(at(33))}), {"new": NodeVersions(at(34))}
    assert skew.judge(fleet, {"cp": at(34)}, {"cp"}, newcomer).problems == []
    assert "newer than the API server" in skew.judge(fleet, {}, {"cp"}, newcomer).problems[0]


def test_a_control_plane_that_breaks_the_policy_takes_no_host_but_blocks_no_other_work():
    fleet = FleetVersions({"cp": at(33)}, {"win": NodeVersions(at(32))}, schedulers={"cp": at(31)})
    assert "scheduler v1.31.0 is too far behind" in skew.judge(fleet, joining={"new": NodeVersions(at(33))}).problems[0]
    assert skew.judge(fleet, {"win": at(33)}, {"cp"}).problems == []
