from dataclasses import replace

import pytest

from tests.unit.plugin_utils.linux.test_situation import (
    BARE,
    CONTROL_PLANE,
    NOBODY,
    NODE,
    VALID,
    V,
    member,
    problems,
    site,
)

FLAGS_FILE = "/var/lib/kubelet/kubeadm-flags.env"
PAUSE = "--pod-infra-container-image"


def registering_with(kind, arguments):
    return [{"kind": kind, "nodeRegistration": {"kubeletExtraArgs": arguments}}]


@pytest.mark.parametrize(
    ("kind", "cluster"),
    [
        ("JoinConfiguration", {"version": "1.35.2"}),
        ("InitConfiguration", {"version": None, "target": "1.35.2", "groups": CONTROL_PLANE}),
    ],
)
def test_new_host_is_refused_a_flag_that_its_kubelet_would_exit_on(kind, cluster):
    where = site(kubeadm_extra_config=registering_with(kind, [{"name": PAUSE[2:], "value": "pause"}]), **cluster)
    assert f"Take it out of the {kind} in kubeadm_extra_config" in problems(BARE, NOBODY, where, "join")


@pytest.mark.parametrize(("place", "is_refused"), [("/etc/default/kubelet", True), (FLAGS_FILE, False)])
def test_flag_left_on_a_new_host_counts_only_where_the_join_keeps_it(place, is_refused):
    facts = replace(BARE, kubelet_flags={place: ["--cloud-config"]})
    assert bool(problems(facts, NOBODY, site(version="1.35.2"), "join")) == is_refused


@pytest.mark.parametrize("arguments", ["text", {"v": "2"}, ["text"], None])
def test_malformed_kubelet_flags_are_left_for_kubeadm_to_name(arguments):
    where = site(kubeadm_extra_config=registering_with("JoinConfiguration", arguments))
    assert problems(BARE, NOBODY, where, "join") == ""


@pytest.mark.parametrize(
    ("target", "flags", "is_refused"),
    [("1.35.0", [PAUSE], True), ("1.35.0", [PAUSE, "--node-ip"], False), ("1.35.1", [PAUSE], False)],
)
def test_upgrade_that_could_not_be_resumed_is_refused(target, flags, is_refused):
    found = problems(member("1.34.3", kubelet_flags={FLAGS_FILE: flags}), VALID, site(NODE, version=target), "upgrade")
    assert ("Name 1.35.1 or a later patch in kube_version" in found) == is_refused


def control_plane_upgrade(target, etcd, **settings):
    before = f"1.{V(target).minor - 1}.3"
    where = site(NODE, version=before, target=target, groups=CONTROL_PLANE, **settings)
    where = replace(where, cluster=replace(where.cluster, configuration={"etcd": {"local": etcd}}))
    components = dict.fromkeys(("kube-apiserver", "kube-controller-manager", "kube-scheduler"), V(before))
    return problems(member(before, components=components), VALID, where, "upgrade")


def test_etcd_that_the_upgrade_leaves_alone_is_not_judged():
    old, untouched = {"imageTag": "3.5.21-0"}, [{"kind": "UpgradeConfiguration", "apply": {"etcdUpgrade": False}}]
    assert "edit configmap kubeadm-config" in control_plane_upgrade("1.36.1", old)
    assert "etcd" not in control_plane_upgrade("1.36.1", old, kubeadm_extra_config=untouched)


def test_new_cluster_is_refused_an_etcd_that_would_not_start():
    old = [{"kind": "ClusterConfiguration", "etcd": {"local": {"imageTag": "3.5.21-0"}}}]
    where = site(version=None, target="1.36.1", groups=CONTROL_PLANE, kubeadm_extra_config=old)
    assert "name a 3.6 release, in kubeadm_extra_config" in problems(BARE, NOBODY, where, "join")
