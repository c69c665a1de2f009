import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.plans import revival
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.executor.steps import Batch

from tests.unit.plugin_utils.control_plane.certified_host import KUBELETS, CertifiedHost, where
from tests.unit.plugin_utils.linux.host import kills

UNREAD = where(has_cluster=False)


def expired():
    host = CertifiedHost(days=-1, kubelet_days=-1)
    # Only its kubelet's certificate has the node's name.
    host.facts_besides = {"hostname": "renamed"}
    return host


def start(host):
    return revival.start(host.seen_by(UNREAD, "revival"))


def revive(host):
    """As the playbook does: a host without a step is left out."""
    if host.look(UNREAD, "revival").host.own_steps:
        plan = start(host)
        host.carry_out(Batch(plan.steps + plan.always))
        host.carry_out(revival.finish(host.seen_by(UNREAD, "revival")))


def test_kill_after_any_step_is_finished_with_no_cluster_to_ask():
    for host in kills(expired, start):
        revive(host)
        assert (host.days_left(), host.days_left(KUBELETS), host.is_whole) == ({365}, {365}, True)
        assert (host.look(UNREAD, "revival").host.own_steps, host.below(paths.REVIVAL)) == ([], [])


def test_no_host_waits_for_the_cluster_before_all_have_started():
    assert [step.do for step in start(expired()).steps if "wait" in step.do or step.arguments.get("waits")] == []


def test_revived_host_is_renewed_once_more_only_for_another_validity():
    host = expired()
    revive(host)
    assert not host.look(where(), "renewal").host.renews
    assert host.look(where("480h"), "renewal").host.renews


@pytest.mark.parametrize(
    ("name", "restarts"), [("admin.conf", []), ("etcd/peer.crt", ["etcd"]), ("scheduler.conf", ["kube-scheduler"])]
)
def test_what_still_works_is_left_for_its_turn_under_the_lock(name, restarts):
    host = CertifiedHost()
    host.put(name, -1)
    revive(host)
    assert (host.restarts, host.days_left(host.path(name)), host.days_left()) == (restarts, {365}, {200, 365})
    assert host.look(where(), "renewal").host.renews


def test_expired_certificate_that_nothing_needs_is_no_outage():
    host = CertifiedHost()
    host.put("super-admin.conf", -1)
    assert not host.look(where(), "revival").host.own_steps


@pytest.mark.parametrize("rotates", [True, False])
def test_certificate_that_is_embedded_in_kubelet_conf_gives_way_to_one_that_rotates(rotates):
    host = CertifiedHost()
    host.files[str(paths.KUBELET_KUBECONFIG)] = "embedded"
    host.files[str(paths.KUBELET_CONFIG)] = "rotateCertificates: true" * rotates
    assert start(host).lines == ["give the kubelet a certificate that it renews"] * rotates


def test_kubelet_that_would_start_no_static_pod_is_refused():
    host = expired()
    host.files[str(paths.KUBELET_CONFIG)] = ""
    with pytest.raises(Refusal, match="Set `rotateCertificates: true`"):
        host.look(UNREAD, "revival")
