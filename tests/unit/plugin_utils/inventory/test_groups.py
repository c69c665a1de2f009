import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.groups import (
    InventorySettings,
    inventory_problems,
    limit_problems,
    missing_memberships,
    sort_inventory,
)

CONTROL_PLANE = {"kube_control_plane": ["cp-1"]}


def sort(groups, limit=None, **variables):
    groups = {"all": [host for hosts in groups.values() for host in hosts], **groups}
    given = InventorySettings(**variables)
    fleet = sort_inventory(groups, limit or groups["all"], given)
    return fleet, "\n".join(inventory_problems(fleet, groups, given, ["windows", "cluster"]))


def test_host_in_both_worker_groups_is_windows():
    fleet, problems = sort({**CONTROL_PLANE, "kube_node": ["cp-1", "linux-1", "win-1"], "kube_windows": ["win-1"]})
    assert (fleet.linux_workers, fleet.windows, problems) == (["linux-1"], ["win-1"], "")


def test_group_called_windows_is_used_only_when_named():
    groups = {**CONTROL_PLANE, "windows": ["dc-1"]}
    fleet, problems = sort(groups)
    assert fleet.windows == []
    assert "kube_windows_group=windows" in problems
    assert sort(groups, kube_windows_group="windows")[0].windows == ["dc-1"]


def test_control_plane_is_reached_even_when_the_limit_leaves_it_out():
    fleet, problems = sort({**CONTROL_PLANE, "kube_windows": ["win-1", "win-2"]}, limit=["win-2"])
    assert (fleet.selected, [way.host for way in fleet.access], problems) == (["win-2"], ["cp-1"], "")


def test_host_that_shapes_the_add_ons_gets_its_groups_variables_whatever_the_limit():
    groups = {**CONTROL_PLANE, "k8s_cluster": [], "windows": ["win-1", "win-2", "win-3"]}
    fleet = sort(groups, limit=["win-3"], kube_windows_group="windows")[0]
    both = ["kube_windows", "k8s_cluster"]
    assert missing_memberships(fleet, groups, []) == {"cp-1": ["k8s_cluster"], "win-1": both, "win-3": both}


def test_kubeconfig_replaces_the_control_plane_group(tmp_path):
    (tmp_path / "config").touch()
    fleet, problems = sort({"kube_windows": ["win-1"]}, kube_kubeconfig=str(tmp_path / "config"))
    assert ([(way.host, way.become) for way in fleet.access], problems) == ([("localhost", False)], "")


@pytest.mark.parametrize(
    ("groups", "options", "said"),
    [
        ({}, {}, "check the path after -i"),
        (CONTROL_PLANE, {}, "kube_windows is missing. List"),
        ({**CONTROL_PLANE, "kube_windows": []}, {}, "kube_windows is empty. List"),
        (CONTROL_PLANE, {"kube_windows_group": "typo"}, "names 'typo'"),
        ({"kube_windows": ["win-1"]}, {}, "or set kube_kubeconfig"),
        ({**CONTROL_PLANE, "kube_windows": ["cp-1"]}, {}, "can only be a worker"),
        ({"kube_windows": ["win-1"]}, {"kube_kubeconfig": "/no/such/file"}, "Correct the path"),
    ],
)
def test_unusable_inventory_is_refused_with_its_remedy(groups, options, said):
    assert said in sort(groups, **options)[1]


def slice_problems(groups, needs=("windows", "cluster"), **variables):
    groups = {"all": [host for hosts in groups.values() for host in hosts], **groups}
    given = InventorySettings(**variables)
    fleet = sort_inventory(groups, groups["all"], given)
    return "\n".join(inventory_problems(fleet, groups, given, needs, may_be_slice=True))


def test_slice_may_have_no_windows_host_but_must_know_the_group():
    assert slice_problems({"kube_node": ["linux-1"], "kube_windows": []}) == ""
    assert "kube_windows is missing" in slice_problems(CONTROL_PLANE)
    assert "no hosts at all" in slice_problems({"kube_windows": []})


def test_slice_may_have_no_host_of_a_named_windows_group():
    for needs in (["windows", "cluster"], ["cluster"]):
        assert slice_problems({**CONTROL_PLANE, "nodes": []}, needs, kube_windows_group="nodes") == ""
        assert "Correct the name" in slice_problems(CONTROL_PLANE, needs, kube_windows_group="nodes")


def test_slice_cannot_build_a_cluster():
    assert "cannot run as job slices" in slice_problems({"kube_node": ["linux-1"]}, ["control_plane"])


def test_slice_of_an_upgrade_may_have_no_host_of_the_fleet_but_a_reset_may_not():
    groups = {"kube_node": [], "databases": ["db-1"]}
    assert slice_problems(groups, ["hosts_unless_sliced", "cluster"]) == ""
    assert "The inventory has no host in" in slice_problems(groups, ["hosts"])


@pytest.mark.parametrize(
    ("need", "selected", "said"),
    [
        ("windows", "cp-1", "selects cp-1, but this playbook needs a host of kube_windows."),
        ("windows", "win-1", ""),
        ("hosts", "localhost", "selects localhost, but this playbook needs a host of kube_control_plane, kube_node or"),
        ("hosts", "cp-1", ""),
        ("hosts_unless_sliced", "db-1", "as in --limit cp-1"),
        ("hosts_or_localhost", "db-1", "selects db-1"),
        ("hosts_or_localhost", "localhost", ""),
        ("hosts_if_listed", "localhost", "selects localhost"),
        ("hosts_if_listed", "win-1", ""),
        ("cluster", "db-1", ""),
    ],
)
def test_limit_must_select_a_host_that_the_job_can_work_on(need, selected, said):
    fleet = sort({**CONTROL_PLANE, "kube_windows": ["win-1"], "databases": ["db-1"]}, limit=[selected])[0]
    found = "".join(limit_problems(fleet, selected, [selected], [need]))
    assert (said in found, bool(found)) == (True, bool(said))
