from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Network
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs, layout
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.facts import Address, Probe
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.situation import Membership

from tests.unit.plugin_utils.windows.host import Host
from tests.unit.plugin_utils.windows.world import ADDRESS, NOW, certificate, cluster, cluster_with_node, pin

STORAGE = Address("198.51.100.5", 24, "Storage")


@pytest.mark.parametrize(
    ("changes", "membership"),
    [
        ({}, Membership.JOINED),
        ({layout.KUBELET_CERTIFICATE: certificate("system:node:win-1", NOW - 1)}, Membership.LAPSED),
        ({layout.KUBELET_CERTIFICATE: None}, Membership.LAPSED),
        ({layout.KUBELET_CERTIFICATE: certificate("system:node:win-1").replace("M", "?")}, Membership.LAPSED),
        ({layout.KUBELET_KUBECONFIG: None}, Membership.LAPSED),
        ({layout.KUBELET_KUBECONFIG: None, layout.CA_CERTIFICATE: None}, Membership.NONE),
        ({layout.CA_CERTIFICATE: certificate("their CA")}, Membership.OTHER_CLUSTER),
        ({layout.CA_CERTIFICATE: certificate("their CA"), layout.KUBELET_CERTIFICATE: None}, Membership.OTHER_CLUSTER),
    ],
    ids=["joined", "expired", "never issued", "damaged", "half joined", "reset", "foreign", "foreign and lapsed"],
)
def test_membership_follows_the_credentials_whatever_the_node_object_says(node, changes, membership):
    node.files = {path: text for path, text in (node.files | changes).items() if text is not None}
    assert node.situation(cluster()).membership is membership
    assert node.situation(cluster_with_node()).membership is membership


def test_node_stays_a_member_while_the_clusters_ca_is_rotated(node):
    assert node.situation(cluster(ca_hashes=[pin("next CA"), pin("our CA")])).is_joined


def test_node_name_is_lower_case_and_outlives_a_renaming_of_the_computer(node):
    assert Host(hostname="WIN-APP01").situation(cluster()).node_name == "win-app01"
    assert Host().situation(cluster(), kube_override_hostname="Web-1").node_name == "web-1"
    node.system = Host(hostname="RENAMED").system
    assert node.situation(cluster()).node_name == "win-1"


@pytest.mark.parametrize(
    ("others", "source", "variables", "chosen"),
    [
        ([STORAGE], STORAGE.address, {"ip": ADDRESS}, ADDRESS),
        ([STORAGE], STORAGE.address, {}, STORAGE.address),
        ([STORAGE], None, {}, ADDRESS),
        ([STORAGE], "127.0.0.1", {}, ADDRESS),
        ([Address("169.254.3.4", 16, "Unplugged", True)], None, {}, ADDRESS),
        ([Address("198.51.100.5", 24, "Second", True)], None, {}, None),
        ([], ADDRESS, {"ip": "127.0.0.1"}, None),
    ],
)
def test_address_is_ip_or_the_way_to_the_api_server_and_never_a_guess(others, source, variables, chosen):
    host = Host()
    host.addresses, host.probe = [*others, *host.addresses], Probe(source)
    address = host.situation(cluster(), **variables).address
    assert (address and address.address) == chosen


def test_joined_node_keeps_its_address_when_the_routes_change(node):
    node.addresses, node.probe = [STORAGE, *node.addresses], Probe(STORAGE.address)
    assert node.situation(cluster()).address.address == ADDRESS


def test_host_may_be_prepared_at_the_version_of_a_cluster_that_awaits_its_network():
    situation = Host().situation(cluster("1.33.4", network=Network())).ahead_of_the_network()
    assert str(jobs.wanted_for_join(situation).release.versions["kubelet"]) == "1.33.4"


@pytest.mark.parametrize("found", [cluster(), replace(cluster_with_node(), network=Network())])
def test_cluster_whose_network_is_known_or_works_is_judged_as_it_is(found):
    assert Host().situation(found).ahead_of_the_network().cluster == found


def test_node_whose_certificate_has_expired_is_removed_and_joined_again_under_its_own_name(node):
    node.put(layout.KUBELET_CERTIFICATE, certificate("system:node:other", NOW - 1))
    situation = node.situation(cluster())
    assert (jobs.summary(situation).node_name, jobs.look(situation, "join")[0].node_name) == ("other", "other")
