from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.executor.steps import Batch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import steps
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import join, prepare

from tests.unit.plugin_utils.linux.host import Host, kills, node
from tests.unit.plugin_utils.linux.test_situation import CONTROL_PLANE, NODE, site

TOKEN = "abcdef.0123456789abcdef"
OWN_POD = f"{paths.MANIFESTS}/kube-vip.yaml"


def prepared():
    host = Host({OWN_POD: "the operator's"})
    host.carry_out(prepare.prepare(host.situation(site())))
    return host


def noted(host, **fields):
    host.carry_out(Batch([steps.note(**fields)]))
    return host.situation(site(NODE, groups=CONTROL_PLANE))


@pytest.mark.parametrize(("groups", "key"), [([], None), (CONTROL_PLANE, "key")])
def test_a_join_killed_at_any_point_is_finished_and_spares_the_operators_pods(groups, key):
    def plan(host):
        nodes = [NODE] if host.running else []
        return join.join(host.situation(site(*nodes, groups=groups)), TOKEN, key)

    for host in kills(prepared, plan):
        host.carry_out(plan(host))

        assert (host.running, host.state.building, host.files[OWN_POD]) == ("1.33.4", "", "the operator's")
        assert not plan(host)
        assert TOKEN not in str(host.files)


def test_the_join_after_a_restore_spares_the_operators_files_among_the_certificates():
    host, keys, old = node(), f"{paths.PKI}/encryption.yaml", f"{paths.PKI}/apiserver.crt"
    host.files |= {keys: "the keys", old: "of the old member"}
    host.carry_out(prepare.prepare(noted(host, building="resetting", spared=[keys])))

    host.carry_out(join.join(host.situation(site(NODE, groups=CONTROL_PLANE)), TOKEN, "key"))

    assert (host.files[keys], host.files.get(old)) == ("the keys", None)


def test_a_host_that_another_run_joined_since_the_look_is_left_alone():
    host = prepared()
    looked = host.situation(site())
    host.carry_out(join.join(looked, TOKEN, None))

    since = replace(looked, facts=host.facts(site()))
    assert (bool(prepare.prepare(since)), bool(join.join(since, TOKEN, None))) == (False, False)


def test_a_control_plane_that_may_have_served_is_never_cleared_for_a_join():
    host = node(control_plane=True)
    del host.files[str(paths.KUBELET_KUBECONFIG)]

    with pytest.raises(Refusal, match="only a reset deletes"):
        join.join(host.situation(site(groups=CONTROL_PLANE)), TOKEN, "key")


def test_a_deleted_node_loses_its_pods_and_pod_range_before_the_kubelet_starts_again():
    host = node()
    host.files["/var/lib/cni/leases"] = "of the old range"
    plan = join.join(host.situation(site()), TOKEN, None)
    kinds = [step.do for step in plan.steps]

    host.carry_out(plan, killed_after=kinds.index("node.restart_kubelet"))

    assert kinds.index("node.delete_own_pods") < kinds.index("node.restart_kubelet")
    assert "/var/lib/cni/leases" not in host.files
