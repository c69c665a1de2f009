import json
from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import ForeignConfig
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump, load
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import jobs
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import prepare
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import read_site
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import LinuxHost, Situation

from tests.unit.plugin_utils.linux.host import CONFIG, Host, node
from tests.unit.plugin_utils.linux.test_site import TEMPLAR
from tests.unit.plugin_utils.linux.test_situation import CONTROL_PLANE, NODE, VALID, site

SECRETS = {
    "https_proxy": "http://user:sesame-1@proxy.example:3128",
    "dl_k8s_io_url": "https://user:sesame-2@mirror.example",
    "containerd_registry_auth": [{"registry": "r.example", "username": "user", "password": "sesame-3"}],
    "containerd_registries_mirrors": [
        {"prefix": "quay.io", "mirrors": [{"host": "m.example", "header": {"Authorization": "Bearer sesame-4"}}]}
    ],
    "kube_discard_host_edits": True,
}


@pytest.fixture(autouse=True)
def _valid_certificates(monkeypatch):
    monkeypatch.setattr(jobs, "credentials_of", lambda *_arguments: VALID)


def look(host, where, job="cluster", **options):
    return jobs.look(host.facts(where), where, job, now=0, **options).host


def test_a_node_with_nothing_to_do_has_no_steps_and_carries_no_reading():
    found = look(node(), site(NODE))

    assert (found.steps, found.reading) == ([], None)


def test_a_bare_host_gets_a_few_live_lines_and_files_only_on_request():
    assert [(step.summary, step.cost, step.files) for step in look(Host(), site()).steps] == [
        ("install Kubernetes 1.33.4, containerd 2.3.4, runc 1.4.3, cni 1.9.1", "live", []),
        ("set up the host for kubeadm", "live", []),
    ]


def test_the_look_shows_the_files_that_the_preparation_then_writes():
    host = Host()
    shown = [change.path for step in look(host, site(), with_files=True).steps for change in step.files]

    host.carry_out(prepare.prepare(host.situation(site())))

    assert sorted(shown) == sorted(host.below("/etc"))
    assert look(host, site()).steps == []


def test_an_upgrade_shows_its_costs_and_the_patch_that_it_writes():
    patch = {"target": "etcd", "type": "merge", "patch": {"a": 1}}
    where = site(NODE, target="1.34.3", groups=CONTROL_PLANE, kubeadm_patches=[patch])

    steps = look(node(control_plane=True), where, with_files=True).steps

    assert [step.cost for step in steps] == ["control-plane", "drain"]
    assert [(change.before, json.loads(change.after)) for step in steps for change in step.files] == [("", {"a": 1})]


@pytest.mark.parametrize("job", ["cluster", "upgrade"])
@pytest.mark.parametrize(("target", "reason"), [("1.35.0", "1.33 -> 1.34 -> 1.35"), ("1.32.3", "cannot be downgraded")])
def test_a_release_that_the_control_plane_cannot_go_to_is_the_only_reason_given(job, target, reason):
    where = site(NODE, target=target, groups=CONTROL_PLANE)
    facts = replace(node(control_plane=True).facts(where), cgroup_version=1)

    with pytest.raises(Refusal, match=reason) as refused:
        jobs.look(facts, where, job, now=0, judge_edits=lambda _situation: pytest.fail("It asked the host."))

    assert len(refused.value.problems) == 1


def test_the_looks_reading_gives_a_bare_host_the_same_preparation():
    host, where = Host(), site()
    found = load(LinuxHost, json.loads(json.dumps(dump(look(host, where)))))

    assert not found.reading.withholds_texts
    assert prepare.prepare(Situation(found.reading, where, found)) == prepare.prepare(host.situation(where))


def test_no_secret_of_the_inventory_or_of_the_hosts_files_is_in_what_the_look_returns():
    theirs = '[plugins.cri.registry.configs.old.auth]\npassword = "sesame-5"\n'
    host, where = Host({str(paths.CONTAINERD_CONFIG): theirs}), read_site(SECRETS, TEMPLAR, site().cluster)
    facts = replace(host.facts(where), foreign_config=ForeignConfig(theirs))
    first = jobs.look(facts, where, "cluster", now=0, with_files=True).host
    host.carry_out(prepare.prepare(host.situation(where)))
    host.files[CONFIG] = "staticPodURLHeader: {X: [sesame-6]}"
    second = look(host, read_site({"kube_discard_host_edits": True}, TEMPLAR, site().cluster), with_files=True)

    assert {f"sesame-{number}" in str(host.files) for number in (1, 3, 4, 5)} == {True}
    for found in (first, second):
        assert found.reading.withholds_texts
        assert "[removed]" in str(dump(found))
        assert "sesame" not in str(dump(found))


@pytest.mark.parametrize(
    ("control_plane", "nodes", "target", "costs"),
    [
        (False, [], None, ["live"]),
        (True, [], "1.34.3", ["live"]),
        (True, [NODE], None, ["live"]),
        (False, [NODE], None, ["live", "drain"]),
        (True, [NODE], "1.34.3", ["live", "control-plane", "drain"]),
    ],
)
def test_a_broken_node_that_lags_is_planned_no_turn_that_it_cannot_take(control_plane, nodes, target, costs):
    host, where = node("1.33.2"), site(*nodes, target=target, groups=CONTROL_PLANE * control_plane)
    components = {"kube-apiserver": where.cluster.version} if control_plane else {}
    facts = replace(host.facts(where), kubelet_active=False, components=components)

    found = jobs.look(facts, where, "cluster", now=0)

    assert [step.cost for step in found.host.steps] == costs
    assert ("only repairs it" in str(found.warnings)) == (costs == ["live"]) != found.host.needs_roll
