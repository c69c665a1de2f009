"""A control-plane host on its way through several minors."""

from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import refuse_if_any
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.plans import upgrade
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import preflight
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import switch

from tests.unit.plugin_utils.linux.host import node
from tests.unit.plugin_utils.linux.test_situation import CONTROL_PLANE, NODE, V, site

WAY, GOAL = (V("1.34.3"), V("1.35.2")), "1.36.1"


def where(host, target=GOAL, way=WAY):
    found = site(NODE, target=target, groups=CONTROL_PLANE, kube_route_versions=list(way))
    found.cluster.configuration["apiVersion"] = "kubeadm.k8s.io/v1beta4"
    return replace(found, cluster=replace(found.cluster, version=V(host.configured)))


def staged():
    host = node(control_plane=True)
    host.carry_out(switch.stage(host.situation(where(host))))
    return host


def go(host, killed_in=None, killed_after=None):
    """Gives the releases before which it asked for a snapshot."""
    look, snapshots = host.situation(where(host)).host, []
    for version in [*look.waypoints, V(GOAL)]:
        host.carry_out(upgrade.recover(host.situation(where(host)).at(version)))
        situation = host.situation(where(host)).at(version)
        snapshots += [version] * upgrade.needs_snapshot(situation)
        host.carry_out(upgrade.upgrade(situation), killed_after if version == killed_in else None)
        if version == killed_in:
            break
    return snapshots


def test_each_release_on_the_way_is_staged_with_its_images_before_anything_changes():
    summaries = [step.summary for step in switch.stage(node(control_plane=True).situation(where(staged()))).steps]
    for version in [*WAY, GOAL]:
        assert f"{paths.RELEASES}/v{version}/kubeadm" in staged().files
        assert f"pull the control plane's images for {version}" in summaries


def test_a_kill_at_any_step_of_any_hop_is_finished_with_one_snapshot_before_each():
    whole = staged()
    steps = len(upgrade.upgrade(whole.situation(where(whole)).at(WAY[0])).steps)
    assert go(whole) == [*WAY, V(GOAL)]
    for version, after in ((version, after) for version in WAY for after in range(steps)):
        host = staged()
        snapshots = [*go(host, version, after), *go(host)]
        assert list(dict.fromkeys(snapshots)) == [*WAY, V(GOAL)]
        assert (host.configured, host.files) == (GOAL, whole.files)


def test_a_minor_with_no_release_is_refused_with_the_line_to_add():
    host = node(control_plane=True)
    situation = host.situation(where(host, way=WAY[:1]))
    with pytest.raises(Exception, match=r"1\.33 -> 1\.34 -> 1\.35 -> 1\.36.*\nkube_route_versions: \[1.34.3, 1.35.1\]"):
        refuse_if_any(preflight.illegal_move(situation.facts, situation.site, situation.host))


def test_a_stop_keeps_what_is_staged_for_the_rest_of_the_way():
    host = staged()
    stop = where(host, "1.34.3")
    host.carry_out(switch.stage(host.situation(stop)))
    host.carry_out(switch.switch(host.situation(stop), "stop"))
    assert host.running == "1.34.3"
    assert f"{paths.RELEASES}/v{GOAL}/kubelet" in host.files
