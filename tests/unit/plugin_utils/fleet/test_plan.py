from __future__ import annotations

from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.ledger import write_record
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.marks import CORDON
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Cluster
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import Host
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.settings import ControlPlaneSettings
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import Fleet
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.plan import Situation, plan
from hypothesis import given, settings
from hypothesis import strategies as st

OLD, NEW = Version(1, 33, 4), Version(1, 34, 3)
ENDPOINT = ControlPlaneSettings(kube_control_plane_endpoint="api:6443")


def bare(name, **more):
    return Host(name, **{"address": "192.0.2.7", "needs_join": True, "step": "join", "target_version": OLD, **more})


def joined(name, **more):
    return Host(name, **{"joined": True, "version": OLD, "target_version": OLD, **more})


def fleet(*hosts, **more):
    names = [host.node_name for host in hosts]
    control_plane = [name for name in names if name.startswith("cp")]
    workers = [name for name in names if name not in control_plane]
    return replace(Situation(control_plane, workers, names, dict(zip(names, hosts, strict=True)), ENDPOINT), **more)


def cluster(*names, version=OLD, **more):
    return Cluster(version, Fleet({}, {}), nodes={name: Node(name) for name in names}, **more)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(["bare", "joined", "unreachable", "left out"]), min_size=3, max_size=3))
def test_a_cluster_is_created_only_when_every_listed_host_was_seen_to_have_none(states):
    state = dict(zip(["cp-1", "cp-2", "win-1"], states, strict=True))
    hosts = {
        name: {"bare": bare, "joined": joined}[how](name) for name, how in state.items() if how in ("bare", "joined")
    }
    situation = Situation(
        ["cp-1", "cp-2"], ["win-1"], [name for name in state if state[name] != "left out"], hosts, ENDPOINT
    )

    if set(states) == {"bare"}:
        assert plan(situation).first == "cp-1"
    else:
        with pytest.raises(Refusal):
            plan(situation)


def test_each_host_of_a_new_cluster_gets_its_part():
    assert plan(fleet(bare("cp-1"), bare("cp-2"), bare("win-1", os="windows"))).groups == {
        "cp-1": ["kube_plan_init", "kube_plan_linux"],
        "cp-2": ["kube_plan_control_plane", "kube_plan_linux"],
        "win-1": ["kube_plan_windows"],
    }


def test_check_mode_leaves_out_what_needs_the_cluster_to_exist():
    assert plan(fleet(bare("cp-1"), bare("web-1"), check_mode=True)).groups == {"cp-1": ["kube_plan_init"], "web-1": []}


def test_an_interrupted_init_is_finished_where_it_began():
    assert plan(fleet(bare("cp-1"), bare("cp-2", init_interrupted=True))).first == "cp-2"


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"kube_control_plane_endpoint": None}, "kube_control_plane_endpoint is not set"),
        ({"kube_pods_subnet": ["10.0.0.0/8"]}, "overlaps kube_service_addresses"),
        ({"kube_service_addresses": ["192.0.2.0/24"]}, "holds the address of cp-1, cp-2"),
        ({"kube_pods_subnet": ["10.244.0.0/24"]}, "for 1 of the 2 nodes"),
    ],
)
def test_a_cluster_that_could_not_work_is_refused(changes, reason):
    with pytest.raises(Refusal, match=reason):
        plan(fleet(bare("cp-1"), bare("cp-2"), settings=replace(ENDPOINT, **changes)))


def test_no_cluster_is_created_while_a_kubeconfig_names_another():
    with pytest.raises(Refusal, match="kube_kubeconfig is set"):
        plan(fleet(bare("cp-1"), bare("web-1"), has_kubeconfig=True))
    assert plan(fleet(joined("cp-1"), bare("web-1"), cluster=cluster("cp-1"), has_kubeconfig=True)).first is None


def test_a_cluster_without_an_endpoint_takes_no_second_control_plane_host():
    with pytest.raises(Refusal, match="no controlPlaneEndpoint"):
        plan(fleet(joined("cp-1"), bare("cp-2"), cluster=cluster("cp-1")))


def test_hosts_that_have_not_joined_stay_out_of_the_upgrade():
    groups = plan(fleet(joined("cp-1"), bare("web-1"), cluster=cluster("cp-1"), version=NEW)).groups

    assert groups == {"cp-1": ["kube_plan_upgrade", "kube_plan_linux"], "web-1": ["kube_plan_linux"]}


def test_a_node_that_an_interrupted_upgrade_left_behind_is_upgraded_only_on_request():
    situation = fleet(joined("cp-1"), joined("win-1", os="windows", target_version=NEW), cluster=cluster(version=NEW))

    assert plan(replace(situation, version=NEW)).upgrade
    assert not plan(situation).upgrade


@pytest.mark.parametrize(
    ("cordoned", "job", "goes_on"),
    [(True, "upgrade", True), (False, "upgrade", False), (True, "removal", False), (True, None, False)],
)
def test_an_upgrade_that_was_killed_in_its_last_health_gate_is_finished(cordoned, job, goes_on):
    node = Node("win-1", cordoned=cordoned, annotations={CORDON: write_record({"job": job})} if job else {})
    found = replace(cluster(), nodes={"win-1": node})

    assert plan(fleet(joined("cp-1"), joined("win-1", os="windows"), cluster=found, version=OLD)).upgrade == goes_on


def test_a_downgrade_is_refused():
    with pytest.raises(Refusal, match="cannot be downgraded"):
        plan(fleet(joined("cp-1"), cluster=cluster("cp-1", version=NEW), version=OLD))


def test_nodes_are_called_unlisted_only_when_the_whole_inventory_was_seen():
    situation = fleet(joined("cp-1"), cluster=cluster("cp-1", "old-1"))

    assert plan(situation).unlisted == ["old-1"]
    assert plan(replace(situation, workers=["left-out"])).unlisted == []
