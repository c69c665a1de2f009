from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.plans import upgrade
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import switch

from tests.unit.plugin_utils.linux.host import kills, node
from tests.unit.plugin_utils.linux.test_situation import CONTROL_PLANE, NODE, V, site

OLD, NEW = V("1.33.4"), V("1.34.3")
WHERE = site(NODE, target="1.34.3", groups=CONTROL_PLANE, kubeadm_patches=[])
WHERE.cluster.configuration["apiVersion"] = "kubeadm.k8s.io/v1beta4"
DROPPED_PATCH, CA = "/etc/kubernetes/patches/etcd000-mixedfleet+merge.json", f"{paths.PKI}/ca.crt"


def staged():
    host = node(control_plane=True)
    host.files |= {DROPPED_PATCH: "{}", CA: "the CA"}
    host.carry_out(switch.stage(host.situation(WHERE)))
    return host


def plan(host):
    return upgrade.upgrade(host.situation(WHERE))


def finish(host):
    host.carry_out(upgrade.recover(host.situation(WHERE)))
    host.carry_out(plan(host))


@pytest.mark.parametrize(
    ("configured", "api_server", "begun", "verb"),
    [
        (OLD, OLD, "", "apply"),
        (OLD, NEW, "", "apply"),
        (NEW, NEW, "apply", "apply"),
        (NEW, OLD, "", "node"),
        (NEW, NEW, "node", "node"),
        (NEW, NEW, "", ""),
    ],
)
def test_kubeadm_runs_until_the_whole_of_its_work_is_known_to_be_done(configured, api_server, begun, verb):
    situation = staged().situation(WHERE)
    found = {"configured_version": configured, "components": {"kube-apiserver": api_server}}
    situation = replace(situation, facts=replace(situation.facts, control_plane_upgrade=begun, **found))

    assert upgrade.verb(situation) == verb
    assert upgrade.needs_snapshot(situation) == (configured == OLD)


def test_an_upgrade_killed_at_any_point_is_finished():
    for host in kills(staged, plan):
        finish(host)

        assert set(host.facts(WHERE).components.values()) == {NEW}
        assert (host.configured, host.state.control_plane_upgrade, DROPPED_PATCH in host.files) == ("1.34.3", "", False)
        assert not plan(host)


def test_what_a_power_cut_lost_is_put_back_but_not_a_patch_that_is_to_go():
    cut = [host for host in kills(staged, plan) if host.state.control_plane_upgrade]
    assert cut
    for host in cut:
        host.files[CA] = ""

        finish(host)

        assert (host.files[CA], DROPPED_PATCH in host.files) == ("the CA", False)
