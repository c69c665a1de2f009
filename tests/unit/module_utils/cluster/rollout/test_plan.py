from __future__ import annotations

import time
from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node, Pod
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.availability import Standing
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.marks import MarkedNode
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.plan import Host, make_plan
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.pods.budgets import Budget, Budgets
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.pods.workloads import Workload
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.removal import plan_removal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.report import plan_lines
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.settings import RolloutSettings
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.upgrade_rules import (
    removed_apis_in_use,
)
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.view import View
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import CONTROL_PLANE_LABEL
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions, NodeVersions
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings

COMPONENTS = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "etcd")


def node(name, kubelet="1.33.4", cordon=None, **traits):
    labels = {CONTROL_PLANE_LABEL: ""} if name.startswith("cp") else {}
    return MarkedNode(Node(name, "windows" if "win" in name else "linux", kubelet, labels=labels, **traits), cordon)


def cluster(*nodes, api="1.33.4", pods=(), budgets=(), sick=()):
    marked = {item.name: item for item in (node(n) if isinstance(n, str) else n for n in nodes)}
    control_plane = [name for name in marked if name.startswith("cp")]
    static = [
        Pod("kube-system", part, name, name not in sick, owner_kind="Node", labels={"component": part})
        for name in control_plane
        for part in COMPONENTS
    ]
    versions = {name: NodeVersions(Version.parse(item.node.kubelet)) for name, item in marked.items()}
    fleet = FleetVersions(dict.fromkeys(control_plane, Version.parse(api)), versions)
    return View(Standing(marked, {}, {}), fleet, static, pods, Budgets(budgets))


def hosts(view, *names, to="1.34.3", **settings):
    target, given = Version.parse(to), RolloutSettings(**settings)
    return [
        Host(
            name,
            name,
            version=view.fleet.nodes[name].kubelet,
            target_version=target,
            needs_roll=view.fleet.nodes[name].kubelet != target,
            needs_control_plane_upgrade=view.fleet.apiservers.get(name, target) != target,
            settings=given,
        )
        for name in names or view.fleet.nodes
    ]


def plan(view, *names, **options):
    return make_plan("upgrade", hosts(view, *names, **options), view)


def refusal(view, *names, **options):
    return "\n".join(plan(view, *names, **options).problems)


def waves(made):
    assert made.problems == []
    return [" ".join(wave.nodes) for wave in made.waves]


def budget(name="web", selector=None, allowed=1, needed=1, expected=2, **status):
    figures = {"disruptionsAllowed": allowed, "desiredHealthy": needed, "expectedPods": expected, **status}
    spec = {"selector": {"matchLabels": {"app": name}} if selector is None else selector}
    return Budget.from_api({"metadata": {"namespace": "shop", "name": name}, "spec": spec, "status": figures})


def pod(on, app="web", **traits):
    return Workload("shop", f"{app}-{on}", on, **{"owner": f"shop/ReplicaSet/{app}", "labels": {"app": app}, **traits})


def test_the_control_plane_goes_first_then_linux_then_windows():
    made = plan(cluster("win-1", "win-2", "win-3", "linux-1", "cp-1", "cp-2"), kube_max_unavailable="2")
    assert [host.name for host in made.api_servers] == ["cp-1", "cp-2"]
    assert waves(made) == ["cp-1", "cp-2", "linux-1", "win-1", "win-2 win-3"]


@pytest.mark.parametrize(
    ("limit", "to", "expected"),
    [
        ((), "1.35.0", "1.33 -> 1.34 -> 1.35"),
        ((), "1.33.1", "cannot be downgraded"),
        (("win-1",), "1.34.3", "newer than the API server on cp-1 (v1.33.4), cp-2"),
        (("win-1",), "1.33.9", "newer than the API server"),
        (("cp-1", "win-1"), "1.34.3", "newer than the API server on cp-2"),
        (("win-1",), "1.32.3", "cannot take a node back"),
    ],
)
def test_an_illegal_version_is_refused(limit, to, expected):
    assert expected in refusal(cluster("cp-1", "cp-2", "win-1"), *limit, to=to)


def test_a_kubelet_waits_for_an_api_server_outside_the_limit():
    made = plan(cluster("cp-1", "cp-2"), "cp-1")
    assert ([host.name for host in made.api_servers], waves(made)) == (["cp-1"], [])
    assert "cp-1: the kubelet stays" in made.notes[0]


def test_a_node_outside_the_run_that_the_new_control_plane_would_leave_behind_is_refused():
    assert "win-1: kubelet v1.30.2 is too far behind" in refusal(cluster("cp-1", node("win-1", "1.30.2")), "cp-1")


def test_the_plan_shows_the_route_and_its_stops():
    view = cluster("cp-1", node("win-1", "1.31.4"), "win-2")
    control_plane, *workers = hosts(view, to="1.35.1")
    looks = [replace(control_plane, waypoints=[Version(1, 34, 3)]), *workers]
    assert plan_lines(make_plan("upgrade", looks, view), looks, view)[:4] == [
        "Route: 1.33.4 -> 1.34.3 -> 1.35.1, with a snapshot of etcd before each step.",
        "  At 1.34.3, these have a turn before the API servers go on: win-1",
        "API servers, one host at a time:",
        "  cp-1: 1.33.4 -> 1.34.3 -> 1.35.1",
    ]


def test_new_static_pods_and_a_restart_take_no_drain_so_no_pod_is_in_their_way():
    view = cluster("cp-1", "win-1", pods=[Workload("shop", "bare", "win-1")])
    control_plane, worker = hosts(view, to="1.33.4")
    looks = [replace(control_plane, control_plane_changes=["--v=4"]), replace(worker, needs_roll=True, drains=False)]
    made = make_plan("upgrade", looks, view)
    assert (waves(made), plan_lines(made, looks, view)[:5]) == (
        ["win-1"],
        [
            "API servers, one host at a time:",
            "  cp-1: stays at 1.33.4",
            "    --v=4",
            "Wave 1 (windows, canary):",
            "  win-1: stays at 1.33.4, with no drain",
        ],
    )
    assert "shop/bare" in make_plan("upgrade", [replace(worker, needs_roll=True)], view).problems[0]


def test_a_node_already_out_of_skew_can_be_brought_in_while_another_waits():
    made = plan(cluster("cp-1", node("win-1", "1.29.0"), node("win-2", "1.29.0")), "win-1", to="1.33.4")
    assert waves(made) == ["win-1"]
    assert "win-2" in made.warnings[0]


def test_an_unhealthy_control_plane_is_refused_unless_it_is_our_doing():
    view = cluster("cp-1", "win-1", sick=["cp-1"])
    assert "cp-1: the control plane is unhealthy" in refusal(view)
    resumed = [replace(host, upgrade_interrupted=host.name == "cp-1") for host in hosts(view)]
    assert make_plan("upgrade", resumed, view).problems == []


def test_workers_can_be_upgraded_beside_one_dead_control_plane_host_of_three():
    assert waves(plan(cluster("cp-1", "cp-2", "cp-3", "win-1", api="1.34.3", sick=["cp-3"]), "win-1")) == ["win-1"]
    assert "unhealthy" in refusal(cluster("cp-1", "win-1", api="1.34.3", sick=["cp-1"]), "win-1")


def test_nodes_that_are_down_go_first_and_those_that_stay_down_shrink_the_waves():
    down = node("win-5", cordoned=True), node("win-6", ready=False)
    view = cluster(node("cp-1", "1.34.3"), "win-1", "win-2", "win-3", *down, api="1.34.3")
    assert waves(plan(view, kube_max_unavailable="3")) == ["win-5", "win-6", "win-1 win-2", "win-3"]


def test_nodes_that_leave_no_slot_are_named():
    view = cluster("cp-1", "win-1", node("win-2", cordoned=True), node("win-3", ready=False), api="1.34.3")
    assert "win-2 (cordoned), win-3 (NotReady)" in refusal(view, "win-1", "win-2", kube_max_unavailable="2")


def test_a_dead_linux_worker_does_not_count_against_windows():
    assert waves(plan(cluster("cp-1", node("linux-1", ready=False), "win-1", api="1.34.3"), "win-1")) == ["win-1"]


def test_our_own_cordon_is_finished_first_even_when_the_host_is_up_to_date():
    view = cluster("cp-1", "win-1", node("win-2", "1.34.3", cordon={"format": 1}, cordoned=True), api="1.34.3")
    assert waves(plan(view, "win-1", "win-2")) == ["win-2", "win-1"]


def test_a_budget_that_can_never_yield_is_refused_unless_exempted():
    view = cluster("cp-1", "win-1", pods=[pod("win-1")], budgets=[budget(allowed=0, expected=1)])
    assert "Budget shop/web allows no disruption and covers a pod on win-1" in refusal(view)
    assert refusal(view, kube_drain_exempt_budgets=["shop/web"]) == ""
    assert refusal(view, "cp-1") == ""


def test_a_budget_that_is_only_spent_for_now_is_shown_and_not_refused():
    made = plan(cluster("cp-1", "win-1", pods=[pod("win-1")], budgets=[budget(allowed=0)]))
    assert made.problems == []
    assert "shop/web allows no disruption now" in made.forecast.risks[0]


def test_pods_with_nowhere_else_to_go_are_shown_and_not_refused():
    made = plan(cluster("cp-1", "win-1", pods=[pod("win-1"), pod("win-1")], budgets=[budget()]))
    assert made.problems == []
    assert "no other node of that pool" in made.forecast.risks[0]


def test_a_pod_under_two_budgets_is_refused():
    view = cluster("cp-1", "win-1", pods=[pod("win-1")], budgets=[budget(), budget("all", selector={})])
    assert "covered by several budgets" in refusal(view)


@pytest.mark.parametrize(
    ("selector", "covers"),
    [
        ({}, True),
        ({"matchLabels": {"app": "web", "tier": "x"}}, False),
        ({"matchExpressions": [{"key": "app", "operator": "In", "values": ["db", "web"]}]}, True),
        ({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["web"]}]}, False),
        ({"matchExpressions": [{"key": "tier", "operator": "DoesNotExist"}]}, True),
    ],
)
def test_budgets_select_pods_as_kubernetes_does(selector, covers):
    budgets = Budgets([budget(selector=selector)])
    assert bool(budgets.covering(pod("win-1"))) == covers
    assert budgets.covering(pod("win-1")._replace(namespace="other")) == []


def test_a_pod_without_a_controller_goes_only_by_an_explicit_setting():
    view = cluster("cp-1", "win-1", pods=[pod("win-1", owner="")])
    assert "pod shop/web-win-1 has no controller" in refusal(view)
    assert refusal(view, kube_drain_delete_unmanaged_pods=True) == ""


def test_the_page_shows_versions_routes_and_what_is_lost():
    view = cluster("cp-1", node("win-1", "1.32.3"), pods=[pod("win-1", empty_dirs=("cache",))])
    selected = hosts(view, kube_drain_delete_emptydir_data=True)
    selected[1] = replace(selected[1], route=["1.33.4", "1.34.3"])
    assert plan_lines(make_plan("upgrade", selected, view), selected, view) == [
        "API servers, one host at a time:",
        "  cp-1: 1.33.4 -> 1.34.3",
        "Wave 1 (control-plane):",
        "  cp-1: 1.33.4 -> 1.34.3",
        "Wave 2 (windows, canary):",
        "  win-1: 1.32.3 -> 1.34.3",
        "    by way of kubeadm 1.33.4, 1.34.3",
        "Nodes unavailable at a time, at most: 1 windows.",
        "Lost in a drain:",
        "  win-1: pod shop/web-win-1 loses its emptyDir data (cache)",
        "Away for a moment:",
        "  win-1: shop/web-win-1 has a single replica",
    ]


def test_only_apis_that_the_target_removes_are_warned_of():
    series = 'apiserver_requested_deprecated_apis{{group="g",removed_release="{}",resource="{}",version="v1beta3"}} 1'
    metrics = "\n".join(series.format(*row) for row in [("1.34", "gone"), ("1.37", "later"), ("", "endpoints")])
    (warning,) = removed_apis_in_use(metrics, Version(1, 34, 3))
    assert "gone in g/v1beta3" in warning


@pytest.mark.parametrize(("written", "size", "expected"), [("20%", 4, 1), ("20%", 14, 2), (3, 2, 3), ("50 %", 5, 2)])
def test_max_unavailable_rounds_down_but_not_below_one(written, size, expected):
    assert read_settings(RolloutSettings, {"kube_max_unavailable": written}).most_unavailable(size) == expected


@pytest.mark.parametrize(
    ("name", "written"),
    [
        *(("kube_max_unavailable", value) for value in (0, "0%", "101%", -1, 0.2, True, "half")),
        ("kube_drain_exempt_budgets", "web"),
        ("kube_claim_timeout", 5),
        ("kube_before_drain_tasks", "no-such-file.yml"),
    ],
)
def test_a_bad_setting_is_refused_by_name(name, written):
    with pytest.raises(Refusal, match=name):
        read_settings(RolloutSettings, {name: written})


@pytest.mark.parametrize(
    ("members", "sick", "leaving", "expected"),
    [
        (1, [], ["cp-1"], "no control-plane host would be left"),
        (3, ["cp-3"], ["cp-1"], "etcd would lose its quorum"),
        (3, ["cp-3"], ["cp-3"], None),
        (3, [], ["cp-1", "cp-2"], None),
    ],
)
def test_removal_keeps_a_control_plane_and_its_quorum(members, sick, leaving, expected):
    view = cluster(*(f"cp-{number + 1}" for number in range(members)), sick=sick)
    problems = plan_removal(hosts(view, *leaving), view).problems
    assert expected in problems[0] if expected else problems == []


@pytest.mark.parametrize(
    ("host", "traits", "is_refused"),
    [
        ({"joined": False, "address": "192.0.2.9"}, {}, True),
        ({"joined": False, "address": "192.0.2.1"}, {}, False),
        ({"joined": False, "address": "192.0.2.9"}, {"ready": False}, False),
        ({"joined": False, "address": "192.0.2.9"}, {"cordon": {"job": "removal"}, "cordoned": True}, False),
        ({"joined": True, "address": "192.0.2.9"}, {}, False),
    ],
)
def test_removing_a_clone_that_never_joined_spares_the_node_of_the_same_name(host, traits, is_refused):
    view = cluster("cp-1", node("win-1", address="192.0.2.1", **traits))
    problems = plan_removal([Host("clone", "win-1", **host)], view).problems
    assert ["is another machine" in problem for problem in problems] == [True] * is_refused


def seconds_to_plan(size):
    """One budget spans every node, which forces the greatest number of waves."""
    names = [f"win-{number}" for number in range(size)]
    pods = [pod(name, f"app-{(number * 29 + k) % size}") for number, name in enumerate(names) for k in range(29)]
    pods += [pod(name) for name in names]
    budgets = [budget(), *(budget(f"app-{number}", allowed=3, expected=29) for number in range(size))]
    began = time.process_time()
    view = cluster("cp-1", *names, pods=pods, budgets=budgets)
    selected = hosts(view)
    made = make_plan("upgrade", selected, view)
    plan_lines(made, selected, view)
    assert len(made.waves) == size + 1
    return time.process_time() - began


def test_five_thousand_nodes_and_150_000_pods_are_planned_in_linear_time():
    small, large = seconds_to_plan(500), seconds_to_plan(5000)
    assert large < 10
    assert large < 30 * small


def test_run_whose_hosts_are_all_outside_the_cluster_is_refused_and_one_with_a_node_goes_on():
    view, bare = cluster("cp-1", "win-1"), Host("win-9", "win-9", joined=False)
    (problem,) = make_plan("patch", [bare], view).problems
    assert problem.startswith("win-9: not in the cluster, and no other host is selected")
    assert make_plan("patch", [bare, Host("win-1", "win-1")], view).problems == []


@pytest.mark.parametrize("its_node", [[node("win-2", "1.30.2", ready=False)], []])
def test_broken_worker_that_is_joined_again_takes_no_slot_and_is_not_refused(its_node):
    view = cluster("cp-1", "win-1", *its_node)
    broken = Host("win-2", "win-2", joined=False, target_version=Version(1, 34, 3), os="windows")
    without = make_plan("upgrade", [*hosts(view, "cp-1", "win-1"), broken], view)
    assert ("no slot is left" if its_node else "Not in the cluster") in " ".join(without.problems + without.warnings)
    made = make_plan("upgrade", [*hosts(view, "cp-1", "win-1"), replace(broken, rejoins=True)], view)
    assert (waves(made), made.warnings) == (["cp-1", "win-1"], [])


@pytest.mark.parametrize("its_node", [[node("win-2", ready=False)], []])
def test_worker_that_is_joined_again_at_its_old_version_gets_a_wave(its_node):
    view = cluster("cp-1", "win-1", *its_node)
    old = Host("win-2", "win-2", False, Version(1, 33, 4), Version(1, 34, 3), True, os="windows", rejoins=True)
    selected = [*hosts(view, "cp-1", "win-1"), old]
    made = make_plan("upgrade", selected, view)
    assert waves(made) == ["cp-1", "win-1", "win-2"]
    assert "  win-2: 1.33.4 -> 1.34.3" in plan_lines(made, selected, view)
    assert (
        "too far behind"
        in make_plan("upgrade", [selected[0], replace(old, version=Version(1, 30, 2))], view).problems[0]
    )
