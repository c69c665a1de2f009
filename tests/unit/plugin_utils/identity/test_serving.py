"""Whose names a certificate may hold, and the order in which certificates are turned on and off."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.serving.installation import Approval
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import CLUSTER_CONFIGURATION
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.three_way import merge
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.addons import bundled_images
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.configuration import cluster_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.verification import FLAG, verifies
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.identity import Identity
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.matching import Listing
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.way_back import certificate_problems
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.identity.serving import serving_plan
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.kubelet.identity import KubeletIdentity
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.kubelet.settings import KubeletSettings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import read_site
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import Situation

from tests.unit.plugin_utils.fleet.test_plan import bare, fleet, joined, parts, plan
from tests.unit.plugin_utils.linux.test_site import TEMPLAR

ADDRESSES = {"cp-1": "192.0.2.10", "web-1": "192.0.2.11", "win-1": "192.0.2.21"}
NAMES = {name: [address, name] for name, address in ADDRESSES.items()}
APPROVAL = Approval(KubeletSettings().approver_image(), names=NAMES)
VERIFYING = {"apiServer": {"extraArgs": [{"name": FLAG, "value": "/etc/kubernetes/pki/ca.crt"}]}}
ON = read_site({"kubelet_rotate_server_certificates": True}, TEMPLAR, None)


def host(name, rotates=True, kind=joined, held=(), **more):
    kubelet = KubeletIdentity(rotates, rotates, **more)
    return kind(name, address=ADDRESSES[name], identity=Identity(addresses=[ADDRESSES[name], *held]), kubelet=kubelet)


def site(*hosts, reports=None, limit=None, approval=None, stored=None, to_be=None):
    """Those that are not given have the setting. `reports` are further addresses of Nodes."""
    every = {name: host(name) for name in ADDRESSES} | {each.node_name: each for each in hosts}
    found = fleet(*every.values())
    nodes = {
        name: replace(node, address=every[name].address, addresses=[*NAMES[name], *(reports or {}).get(name, ())])
        for name, node in found.cluster.nodes.items()
    }
    planned = {} if to_be is None else {CLUSTER_CONFIGURATION: merge({}, to_be)}
    cluster = replace(found.cluster, nodes=nodes, approval=approval, configuration=stored or {}, planned=planned)
    selected = limit or list(every)
    return replace(
        found,
        cluster=replace(cluster, api_server="https://api.example.test:6443"),
        hosts={name: every[name] for name in selected},
        inventory=replace(found.inventory, selected=selected),
    )


def all_off():
    return [host(name, rotates=False) for name in ADDRESSES]


def test_fleet_without_the_setting_has_no_step_and_no_part():
    assert (plan(site(*all_off())).cluster_steps, parts(site(*all_off()))) == ([], {})


def test_approver_comes_first_and_verification_last():
    assert serving_plan(site(), "cluster").names == NAMES
    assert parts(site()) == {
        "cp-1": "identities certificates verification",
        "web-1": "identities",
        "win-1": "identities",
    }


def test_fleet_that_has_it_all_has_nothing_to_do():
    assert serving_plan(site(approval=APPROVAL, stored=VERIFYING), "cluster").steps == []


def test_api_servers_get_their_flag_only_once_every_node_was_seen_with_its_certificate():
    proven = replace(APPROVAL, is_proven=True)
    without_one = replace(proven, names={"cp-1": NAMES["cp-1"]})
    found = [cluster_settings(ON, site(approval=each).cluster) for each in (None, APPROVAL, without_one, proven)]
    assert found == [{}, {}, {}, VERIFYING]
    assert verifies(cluster_settings(ON, None))
    assert verifies(cluster_settings(ON, site(stored=VERIFYING).cluster))


def test_verification_waits_for_a_node_without_the_setting_and_says_so():
    for found in (site(host("win-1", rotates=False)), site(limit=["cp-1", "web-1"])):
        made = serving_plan(found, "cluster")
        assert (made.verifies, "until win-1 " in made.notices[0]) == (False, True)


def test_approver_goes_only_after_the_kubelets_turns():
    found = site(*all_off(), approval=APPROVAL, stored=VERIFYING, to_be={})
    assert (set(parts(found).values()), plan(found).uncertified_nodes) == ({"certificates"}, sorted(NAMES))


def test_proof_is_withdrawn_before_the_first_kubelet_gives_its_certificate_up():
    proven = replace(APPROVAL, is_proven=True)
    found = site(*all_off(), approval=proven, stored=VERIFYING, to_be={})
    made = serving_plan(found, "cluster")
    assert (made.withdraws_proof, made.opens, parts(found)["cp-1"]) == (True, False, "identities certificates")
    assert not serving_plan(site(approval=proven, stored=VERIFYING), "cluster").withdraws_proof


@pytest.mark.parametrize(
    ("found", "job"),
    [
        (site(*all_off(), limit=["win-1"], approval=APPROVAL, stored=VERIFYING, to_be={}), "cluster"),
        (site(host("win-1", rotates=False), approval=APPROVAL, stored=VERIFYING), "upgrade"),
        (site(host("win-1", False, bare), limit=["win-1"], approval=APPROVAL, stored=VERIFYING), "join"),
        (fleet(host("cp-1", kind=bare), host("win-1", False, bare)), "cluster"),
    ],
)
def test_no_kubelet_comes_to_sign_its_own_certificate_while_the_api_servers_verify(found, job):
    with pytest.raises(Refusal, match="win-1: kubelet_rotate_server_certificates is not set"):
        plan(found, job)


def test_nor_does_it_by_a_rollback():
    both = ({"serverTLSBootstrap": True}, {"maxPods": 1})
    assert list(certificate_problems(site(stored=VERIFYING).cluster, *both))
    assert not list(certificate_problems(site().cluster, *both))


def test_join_leaves_the_names_of_a_node_whose_kubelet_it_does_not_change():
    assert serving_plan(site(*all_off(), limit=["win-1"], approval=APPROVAL), "join").steps == []


def test_run_with_a_limit_leaves_the_other_nodes_names_and_the_image():
    approval = replace(APPROVAL, image="own.example.test/approver:1")
    assert serving_plan(site(limit=["win-1"], approval=approval, stored=VERIFYING), "cluster").steps == []


def test_host_has_the_inventorys_names_but_none_that_is_shared_or_the_api_servers():
    listings = {
        "cp-1": Listing("cp-1", ansible_host="api.example.test"),
        "web-1": Listing("web-1", ansible_host="Bastion.example.test", access_ip="203.0.113.11"),
        "win-1": Listing("win-1", ansible_host="bastion.example.test", access_ip="127.0.0.1"),
    }
    names = serving_plan(replace(site(), listings=listings), "cluster").names
    assert names == {**NAMES, "web-1": ["192.0.2.11", "203.0.113.11", "web-1"]}


def test_address_of_the_other_family_counts_only_if_the_host_has_it():
    reports = {"win-1": ["2001:db8::21"]}
    held = site(host("win-1", held=["2001:db8::21", "172.17.0.1"]), reports=reports)
    assert serving_plan(held, "cluster").names["win-1"] == ["192.0.2.21", "2001:db8::21", "win-1"]
    with pytest.raises(Refusal, match="win-1: its Node reports 2001:db8::21"):
        plan(site(reports=reports))


def test_what_a_cloud_adds_to_a_node_has_to_be_in_the_inventory():
    reports = {"win-1": ["WIN-1", "ec2.example.test"]}
    later = serving_plan(site(reports=reports, approval=APPROVAL, stored=VERIFYING), "cluster")
    assert (later.names, later.problems, "reports ec2.example.test," in later.notices[0]) == (NAMES, [], True)
    given = serving_plan(site(host("win-1", given_names=["ec2.example.test"]), reports=reports), "cluster")
    assert (given.problems, "ec2.example.test" in given.names["win-1"]) == ([], True)


@pytest.mark.parametrize("name", ["192.0.2.11", "web-1", "api.example.test"])
def test_anothers_name_is_refused_also_if_the_run_leaves_that_host_out(name):
    with pytest.raises(Refusal, match=f"win-1: kubelet_certificate_names holds {name}, which is also that of"):
        plan(site(host("win-1", given_names=[name]), limit=["win-1"]))


def test_node_that_reports_anothers_address_as_its_own_does_not_get_it():
    liar = replace(host("win-1", held=["192.0.2.11"]), address="192.0.2.11")
    with pytest.raises(Refusal, match=r"win-1: its node's address, 192\.0\.2\.11, is not its alone"):
        plan(site(liar, limit=["win-1"], approval=APPROVAL))


def test_deleted_node_loses_an_address_that_another_host_has_now():
    approval = replace(APPROVAL, names={**NAMES, "old": ["192.0.2.21", "old"], "joining": ["192.0.2.99"]})
    assert serving_plan(site(approval=approval), "cluster").in_the_way == ["old"]


def test_approver_that_does_not_run_and_a_request_that_waits_are_drift():
    approval = replace(APPROVAL, trouble="it has no pod", waiting=["win-1"])
    made = serving_plan(site(approval=approval, stored=VERIFYING), "cluster")
    assert (made.opens, made.closes, len(made.steps)) == (False, True, 2)


@pytest.mark.parametrize(
    ("approval", "imports"), [(None, True), (APPROVAL, False), (replace(APPROVAL, trouble="ErrImagePull"), True)]
)
def test_control_plane_without_a_registry_imports_the_approver_until_it_runs(approval, imports):
    bundle = SimpleNamespace(image_archives=lambda system: [SimpleNamespace(path="images/linux.tar")])
    own = replace(ON, groups=["kube_control_plane"], bundle=bundle, cluster=site(approval=approval).cluster)
    assert bool(list(bundled_images.differences(Situation(None, own, None)))) == imports


@pytest.mark.parametrize("address", ["10.96.0.1", "192.0.2.200"])
def test_worker_that_reports_an_address_of_the_api_gets_no_certificate_for_it(address):
    found = site(replace(host("web-1", held=[address]), address=address))
    cluster = replace(found.cluster, service_cidr="10.96.0.0/12", api_server="https://192.0.2.200:6443")

    planned = serving_plan(replace(found, cluster=cluster), "cluster")

    assert planned.names["web-1"] == ["web-1"]
    assert f"{address}, is not its alone" in planned.problems[0]


def test_name_of_the_apis_service_is_refused():
    found = site(host("web-1", given_names=["kubernetes.default.svc"]))
    assert "also that of the cluster's API" in serving_plan(found, "cluster").problems[0]


def test_join_takes_the_approver_from_the_windows_hosts_registry_unless_one_is_installed():
    windows = host("win-1", mirrored_approver_image="mirror.test/approver:1")
    assert serving_plan(site(windows, limit=["win-1"]), "join").image == "mirror.test/approver:1"
    assert serving_plan(site(windows, limit=["win-1"], approval=APPROVAL), "join").image == APPROVAL.image
