from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions, NodeVersions
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.executor.steps import Batch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import steps, way_back
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import switch

from tests.unit.plugin_utils.linux.host import CONFIG, SOURCES, STATE, kills, node
from tests.unit.plugin_utils.linux.plans.test_switch import BOTH_WAYS, WHERE, forward, in_use, staged
from tests.unit.plugin_utils.linux.test_situation import NODE, V, site
from tests.unit.plugin_utils.linux.test_stored_formats import in_mid_switch


def at(api_server="1.34.3", kube_proxy=None, where=WHERE):
    nodes = {NODE.name: NodeVersions(V("1.34.3"), kube_proxy and V(kube_proxy))}
    return replace(where, cluster=replace(where.cluster, versions=FleetVersions({"cp": V(api_server)}, nodes)))


def upgraded(method="binary"):
    host = staged(method)
    host.carry_out(forward(host))
    return host


def situation(host, where=None):
    found = host.situation(where or at(), "rollback")
    return replace(found, host=replace(found.host, node_name=NODE.name))


def found(host, where=None):
    return way_back.find(situation(host, where))[0]


def plan(host):
    return switch.roll_back(situation(host), found(host).rollout)


@BOTH_WAYS
def test_node_goes_back_with_no_download_and_a_kill_anywhere_is_finished(method):
    assert found(upgraded(method)).steps[0].summary.startswith("kubelet 1.34.3 back to 1.33.4")
    assert not [step for step in plan(upgraded(method)).steps if "fetch" in step.do]

    for host in kills(lambda: upgraded(method), plan):
        if found(host).steps:
            host.carry_out(plan(host))

        assert in_use(host) == in_use(node(method=method))
        assert (found(host).steps, found(host).version) == ([], V("1.33.4"))


def test_what_changes_after_a_rollback_is_not_undone_by_a_second_and_the_next_upgrade_has_a_way_back():
    host = upgraded()
    host.carry_out(plan(host))
    host.files[CONFIG] = "edited since"
    assert not found(host).steps
    assert not plan(host)

    host.carry_out(forward(host))

    assert found(host).steps


@pytest.mark.parametrize("is_finished", [False, True])
def test_way_back_that_the_first_release_left_is_taken(is_finished):
    host = in_mid_switch()
    if is_finished:
        host.files |= {"/usr/bin/kubelet": "1.34.3", STATE: host.files[STATE].replace("true", "false")}
    assert found(host).version == V("1.33.4")

    host.carry_out(plan(host))

    assert in_use(host) == in_use(node(method="apt"))


def test_operators_later_edit_of_the_repositorys_file_stays():
    host = upgraded("apt")
    host.files[SOURCES] = host.files[SOURCES].replace("pkgs.example", "mirror.example")

    host.carry_out(plan(host))

    assert host.files[SOURCES] == "deb https://mirror.example/core:/stable:/v1.33/deb/ /\n"


def test_every_kept_package_is_tried_first():
    trials = way_back.find(situation(upgraded("apt")))[1]
    assert [step.arguments["path"].rpartition("releases/")[2] for step in trials.steps] == [
        f"v1.33.4/{name}.deb" for name in ("kubeadm", "kubelet", "kubectl")
    ]
    node().carry_out(trials)


@pytest.mark.parametrize(
    ("host", "where", "said"),
    [
        (node, at(), "no way back"),
        (lambda: node(control_plane=True), at(), "control-plane host"),
        (upgraded, at("1.37.0"), r"forbids its way back: kubelet v1.33.4 is too far behind .* 3 minors\. Leave"),
        (upgraded, at("1.36.0", "1.37.0"), "kube-proxy v1.37.0 and kubelet v1.33.4 are more than 3 minors apart"),
    ],
)
def test_refusals(host, where, said):
    with pytest.raises(Refusal, match=said):
        found(host(), where)


@pytest.mark.parametrize(
    ("kube_version", "said"),
    [
        (V("1.34.3"), "  kube_version: 1.34.3. To stay, give this host kube_version: 1.33.4"),
        (None, "  kube_version is unset, so it follows the control plane (1.34.3)"),
        (V("1.33.4"), "kube_version: 1.34.3, or none, would move it forward again."),
    ],
)
def test_it_says_what_kube_version_would_do(kube_version, said):
    where = at(where=site(NODE, version="1.34.3"))
    where = replace(where, settings=replace(where.settings, kube_version=kube_version))
    assert said in "\n".join(found(upgraded(), where).forward)


def test_it_names_only_the_variables_that_the_last_turn_brought():
    host = node()
    for rollout, variables in (("first", {}), ("second", {"kubelet_max_pods": 77})):
        where = site(NODE, version="1.33.4", kubelet_config_extra_args={"podPidsLimit": 500}, **variables)
        begun = host.situation(where)
        host.carry_out(switch.switch(replace(begun, host=replace(begun.host, route=[])), rollout))

    way = found(host, at(where=where))

    assert CONFIG in way.steps[0].summary
    assert [line for line in way.forward if "kubelet_" in line] == ["  kubelet_max_pods: 77"]


def test_record_of_a_program_that_was_replaced_since_with_no_turn_stays():
    host = upgraded()
    pins = {name: {"version": "2.0.0"} for name in ("runc", "crictl")}
    previous = replace(host.state.previous, runtime={"runc": "/usr/local/sbin"}, notes={"pins": {}})
    host.files[f"{switch.copy_of('runc')}/runc"] = "1.0.0"
    host.carry_out(Batch([steps.note(pins=pins, previous=previous)]))

    host.carry_out(plan(host))

    assert (host.files["/usr/local/sbin/runc"], list(host.state.pins)) == ("1.0.0", ["crictl"])
