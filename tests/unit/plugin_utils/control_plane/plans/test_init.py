from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.plans.init import init
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import prepare

from tests.unit.plugin_utils.linux.host import Host, kills
from tests.unit.plugin_utils.linux.test_situation import CONTROL_PLANE, site

WHERE = site(version=None, target="1.34.3", groups=CONTROL_PLANE)
SUPPLIED = {f"{paths.PKI}/ca.crt": "the operator's", f"{paths.MANIFESTS}/kube-vip.yaml": "the operator's"}


def prepared():
    host = Host(SUPPLIED)
    host.carry_out(prepare.prepare(host.situation(WHERE)))
    return host


def plan(host):
    return init(host.situation(WHERE), "abcdef.0123456789abcdef")


def test_an_init_killed_at_any_point_is_finished_with_what_the_operator_supplied():
    for host in kills(prepared, plan):
        host.carry_out(plan(host))

        assert SUPPLIED.items() <= host.files.items()
        assert (host.state.building, host.facts(WHERE).has_own_certificate) == ("", True)
        assert not plan(host)


def test_a_cluster_that_nodes_may_have_joined_is_never_started_again():
    published = [host for host in kills(prepared, plan) if "init --skip-token-print" in host.kubeadm_runs]
    assert published
    for host in published:
        host.carry_out(plan(host))

        assert host.kubeadm_runs.count("init") == 1
