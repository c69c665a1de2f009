from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.ledger import API_SERVERS
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import CONTROL_PLANE_LABEL
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.plans import change, renewal, revival
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.executor.steps import Batch

from tests.unit.plugin_utils.control_plane.certified_host import DAY, NOW, ROOTS, CertifiedHost, issued, where
from tests.unit.plugin_utils.linux.host import STATE, kills


def renew(host, site=None, job="renewal"):
    site = site or where()
    host.carry_out(change.put_back(host.situation(site)))
    host.carry_out(renewal.renew(host.seen_by(site, job)))


def costs(host, site=None, job="renewal"):
    found = host.look(site or where(), job).host
    return [step.cost for step in (*found.steps, *found.own_steps)]


@pytest.mark.parametrize("folder", ["/etc/kubernetes/pki", "/etc/kubernetes/ssl"])
@pytest.mark.parametrize(
    ("site", "days"),
    [
        (where(), 365),
        (where("480h0m0s"), 20),
        (where("480h", kubeadm_extra_config=[{"kind": "ClusterConfiguration", "certificateValidityPeriod": "48h"}]), 2),
    ],
)
def test_playbook_renews_all_with_the_clusters_validity_and_restarts_each_static_pod_once(site, days, folder):
    host = CertifiedHost(folder=folder)
    host.facts_besides = {"kubespray": folder.endswith("ssl")}
    renew(host, site)
    assert (host.days_left(), host.is_whole, len(host.restarts)) == ({days}, True, 4)
    assert not host.below(paths.CONTROL_PLANE_CHANGE)


@pytest.mark.parametrize(("days", "expected"), [(31, []), (29, ["control-plane"])])
def test_cluster_yml_renews_what_ends_within_30_days(days, expected):
    host = CertifiedHost()
    host.put("front-proxy-client.crt", days)
    assert costs(host, job="cluster") == expected
    renew(host, job="cluster")
    assert (min(host.days_left()), host.state.renewed) == (365 if expected else 31, None)


@pytest.mark.parametrize("hours", [1, 24, 480, 719, 720, 721, 744, 1000, 17520])
def test_cluster_yml_converges_with_any_validity_and_renews_again_before_the_end(hours):
    host, site = CertifiedHost(days=0.001), where(f"{hours}h")
    renew(host, site, "cluster")
    host.now += 600
    assert host.days_left() == {(hours * 3600 - 600) / DAY}
    assert costs(host, site, "cluster") == []
    host.now += hours * 3600 - 1800
    host.facts_besides = {"client_certificate": issued("system:node:web-1", host.now + DAY)}
    assert costs(host, site, "cluster") == ["control-plane"]


def test_kill_after_any_step_is_finished_and_a_finished_host_is_not_repeated():
    for host in kills(CertifiedHost, lambda host: renewal.renew(host.seen_by(where(), "renewal"))):
        was_finished, before = bool(host.state.renewed), len(host.restarts)
        renew(host)
        assert (host.days_left(), host.is_whole) == ({365}, True)
        assert (len(host.restarts) == before) == was_finished


def test_next_run_starts_afresh_once_a_run_has_ended_or_is_long_past():
    host = CertifiedHost()
    renew(host)
    locked = replace(where(), cluster=replace(where().cluster, claimed_nodes={API_SERVERS: "certificate renewal"}))
    assert (costs(host), costs(host, locked), host.look(locked, "renewal").host.renews) == (
        ["live"],
        ["control-plane"],
        "",
    )
    assert costs(host, where("480h")) == ["control-plane"]
    host.now += 60 * DAY
    assert costs(host) == ["live"]
    host.now += 40 * DAY
    assert costs(host) == ["control-plane"]
    host.now = NOW
    host.carry_out(renewal.end(host.situation(where())))
    assert costs(host) == ["control-plane"]


def test_turn_leaves_alone_what_an_upgrade_or_another_run_has_renewed_since_the_look():
    host = CertifiedHost(days=10)
    looked = host.seen_by(where(), "cluster")
    renew(host)
    assert renewal.renew(looked)
    assert not renewal.renew(replace(looked, facts=host.facts(where())))


def test_failure_puts_the_old_certificates_back_in_use():
    host = CertifiedHost()
    before, plan = dict(host.files), renewal.renew(host.seen_by(where(), "renewal"))
    host.fails = True
    with pytest.raises(Refusal):
        host.carry_out(plan)
    host.carry_out(Batch(plan.on_failure))
    assert (host.files | {STATE: ""}, host.is_whole, host.state.renewed) == (before | {STATE: ""}, True, None)


@pytest.mark.parametrize(
    ("roots", "days"),
    [
        (issued("leaf", NOW - DAY), 365),
        (issued("somebody", NOW + DAY), 1),
        (issued("leaf", NOW + DAY, signer=b"x"), 1),
    ],
    ids=["an old copy of admin.conf", "another user's", "another cluster's"],
)
def test_roots_kubeconfig_is_renewed_only_if_it_is_a_copy(roots, days):
    host = CertifiedHost()
    host.files[ROOTS] = roots
    renew(host)
    assert host.days_left(ROOTS) == {days}


def with_external_ca(host):
    del host.files[f"{paths.PKI}/ca.key"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (with_external_ca, "ca.crt is external.*generate-csr"),
        (lambda host: host.put("etcd/ca.crt", -1, "ca"), "etcd/ca.crt expired on .*rotating CA"),
        (lambda host: host.files.pop("/usr/local/bin/kubeadm"), "takes kubeadm 1.31"),
    ],
)
def test_what_cannot_be_renewed_is_refused_by_the_playbook_and_only_a_warning_in_cluster_yml(damage, cause):
    host = CertifiedHost(days=10)
    damage(host)
    for job in ("revival", "renewal"):
        with pytest.raises(Refusal, match=cause) as refusal:
            host.look(where(), job)
    look = host.look(where(), "cluster")
    assert (look.host.steps, look.host.renews) == ([], "")
    assert refusal.value.problems[0] in look.warnings[0]


def test_validity_that_is_no_duration_and_a_wrong_clock_are_refused():
    with pytest.raises(Refusal, match="'1y', which is no length of time"):
        CertifiedHost().look(where("1y"), "revival")
    host = CertifiedHost()
    host.facts_besides = {"clock": NOW + 400 * DAY}
    for job in ("revival", "renewal", "cluster"):
        with pytest.raises(Refusal, match="Its clock is 9600 h ahead"):
            host.look(where(), job)


def test_ca_that_ends_before_the_new_certificates_gets_a_warning():
    host = CertifiedHost()
    host.put("ca.crt", 20, "ca")
    assert "The CA ca.crt ends on" in host.look(where(), "renewal").warnings[0]
    renew(host)
    assert host.days_left() == {365}


def test_external_etcds_certificate_is_left_to_its_own_ca():
    host, client = CertifiedHost(), "apiserver-etcd-client.crt"
    del host.files[f"{paths.MANIFESTS}/etcd.yaml"], host.files[f"{paths.PKI}/etcd/ca.key"]
    host.put(client, 10)
    assert "for its external etcd, ends on" in host.look(where(), "renewal").warnings[0]
    assert costs(host, job="cluster") == []
    renew(host)
    assert (host.days_left(host.path(client)), host.days_left(host.path("admin.conf"))) == ({10}, {365})
    assert "etcd" not in host.restarts
    host.put(client, -1)
    with pytest.raises(Refusal, match="for its external etcd, expired on"):
        host.look(where(has_cluster=False), "revival")


def test_cluster_yml_names_the_playbook_for_a_host_that_has_expired():
    with pytest.raises(Refusal, match=r"have expired: apiserver.crt.*Run renew-certificates.yml"):
        CertifiedHost(days=-1).look(where(), "cluster")


def test_cluster_yml_waits_with_a_warning_while_a_control_plane_host_needs_its_repair():
    down = Node("cp-2", labels={CONTROL_PLANE_LABEL: ""}, ready=False)
    site = replace(where(), cluster=replace(where().cluster, nodes={**where().cluster.nodes, "cp-2": down}))
    look = CertifiedHost(days=10).look(site, "cluster")
    assert (look.host.steps, look.host.renews) == ([], "")
    assert "None is renewed while cp-2 is out of service" in look.warnings[0]


@pytest.mark.parametrize("days", [10, -1])
def test_static_pod_that_mounts_a_renewed_file_restarts_too(days):
    host = CertifiedHost(days=days)
    for name, path in (("kube-vip", "/etc/kubernetes/admin.conf"), ("haproxy", "/etc/haproxy")):
        spec = f"{{containers: [], volumes: [{{hostPath: {{path: {path}}}}}]}}"
        host.files[f"{paths.MANIFESTS}/{name}.yml"] = f"metadata: {{name: {name}, namespace: edge}}\nspec: {spec}"
    host.files[f"{paths.MANIFESTS}/notes.txt"] = "no pod"
    host.carry_out(revival.start(host.seen_by(where(), "revival")))
    renew(host)
    assert host.restarts[4:] == ["edge/kube-vip"]


def test_kubeconfig_that_names_its_certificate_as_a_file_gets_a_warning_and_blocks_nothing():
    host = CertifiedHost()
    pki = host.facts(where()).pki
    host.facts_besides = {"pki": replace(pki, with_keys=[name for name in pki.with_keys if name != "scheduler.conf"])}
    assert "scheduler.conf names its certificate as a file" in host.look(where(), "renewal").warnings[0]
    renew(host)
    assert [host.days_left(host.path(name)) for name in ("scheduler.conf", "admin.conf")] == [{200}, {365}]
