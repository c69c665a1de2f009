import random

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import HOST_ANNOTATION
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.fleet import Fleet
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.host import Host
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.identity import Identity
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.matching import Listing
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.groups import Inventory
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.removal import mix_ups
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.removal.mix_ups import Leaver

from tests.unit.plugin_utils.windows.world import cluster, pin

ADDRESSES = {"cp-1": "192.0.2.10", "win-1": "192.0.2.21", "win-2": "192.0.2.22", "win-3.corp.example": "192.0.2.23"}


def answers(listing, node_name, ca="our CA"):
    """The machine that is that node answers for the listed host."""
    return Leaver(listing, node_name, Identity(node_name, [pin(ca)], [ADDRESSES.get(node_name, "192.0.2.99")]))


def bare(listing, hostname):
    return Leaver(listing, hostname, Identity(addresses=["192.0.2.99"]))


def fleet_of(leavers, listings, within=None):
    names = [listing.name for listing in listings]
    workers = [name for name in names if not name.startswith("cp-")]
    inventory = Inventory([name for name in names if name not in workers], workers, [], names, [])
    hosts = {one.name: Host(one.node_name, identity=one.identity) for one in leavers if one.identity}
    return Fleet(inventory, within, hosts, dict(zip(names, listings, strict=True)))


def in_a_cluster(leavers, listings, within):
    fleet = fleet_of(leavers, listings, within)
    return mix_ups.in_a_cluster([Leaver.of(fleet, leaver.name) for leaver in leavers], fleet)


def dead(listing):
    return Leaver(listing, "")


def removal(leaver, *others, not_ready=(), **fields):
    nodes = {name: Node(name, address=address, ready=name not in not_ready) for name, address in ADDRESSES.items()}
    return "\n".join(in_a_cluster([leaver], [leaver.listing, *others], cluster(nodes=nodes, **fields)))


def take_down(*leavers, others=(), without_cluster=False):
    fleet = fleet_of(leavers, [*(leaver.listing for leaver in leavers), *others])
    return "\n".join(mix_ups.in_a_take_down(leavers, fleet, without_cluster=without_cluster))


@pytest.mark.parametrize(
    ("listing", "node_name"),
    [
        (Listing("WIN-1"), "win-1"),
        (Listing("win-1.corp.example"), "win-1"),
        (Listing("win-3"), "win-3.corp.example"),
        (Listing("192.0.2.21"), "win-1"),
        (Listing("web", ansible_host="192.0.2.21"), "win-1"),
        (Listing("web", ansible_host="web.corp.example"), "win-1"),
        (Listing("win-2", kube_override_hostname="WIN-1"), "win-1"),
    ],
)
def test_host_is_removed_however_the_inventory_names_it(listing, node_name):
    assert removal(answers(listing, node_name), Listing("cp-1")) == ""


@pytest.mark.parametrize(
    ("listing", "others", "said"),
    [
        (Listing("win-1", ansible_host="192.0.2.22"), [], "the inventory means the Node win-1"),
        (Listing("win-1.corp.example", ansible_host="192.0.2.22"), [], "the inventory means the Node win-1"),
        (Listing("web", ip="192.0.2.21", ansible_host="192.0.2.22"), [], "the inventory means the Node win-1"),
        (Listing("web", kube_override_hostname="gone"), [], "its kube_override_hostname is gone"),
        (Listing("gone", ip="192.0.2.77", ansible_host="192.0.2.22"), [], "it does not have the ip 192.0.2.77"),
        (Listing("gone", ansible_host="192.0.2.22"), [Listing("WIN-2")], "that is the host WIN-2"),
        (Listing("a", ansible_host="192.0.2.22"), [Listing("b", ansible_host="192.0.2.22")], "that is the host b"),
    ],
)
def test_address_that_leads_to_another_node_is_refused_by_name(listing, others, said):
    assert f"{listing.name}: the machine that answers is the node win-2, but {said}." in removal(
        answers(listing, "win-2"), *others
    )


def test_swapped_hosts_whose_names_are_not_their_nodes_are_told_apart_by_what_the_join_recorded():
    recorded = {"win-1": "web", "win-2": "batch"}
    nodes = {name: Node(name, annotations={HOST_ANNOTATION: host}) for name, host in recorded.items()}
    web, batch = Listing("web", ansible_host="192.0.2.22"), Listing("batch", ansible_host="192.0.2.21")
    (problem,) = in_a_cluster([answers(web, "win-2")], [web, batch], cluster(nodes=nodes))
    assert "web: the machine that answers is the node win-2, but the inventory means the Node win-1" in problem
    renamed = Listing("jobs", ansible_host="192.0.2.22")
    assert list(in_a_cluster([answers(renamed, "win-2")], [renamed], cluster(nodes=nodes))) == []


def test_stale_address_of_a_host_that_stays_does_not_block_the_rightful_one():
    assert removal(answers(Listing("win-2"), "win-2"), Listing("gone", ansible_host="192.0.2.22")) == ""


def test_host_of_another_cluster_is_refused_even_without_a_kubelets_certificate():
    leaver = Leaver(Listing("win-1"), "win-1", Identity(ca_hashes=[pin("their CA")]))
    assert "win-1: it belongs to another cluster" in removal(leaver)


def test_bare_machine_at_a_nodes_old_address_is_no_success():
    assert "called dc-1 and is no node, but the inventory means the Node win-1" in removal(
        bare(Listing("win-1"), "dc-1")
    )


def test_clone_does_not_take_the_node_of_its_original():
    said = removal(bare(Listing("spare"), "win-1"), Listing("win-1"), not_ready=["win-1"])
    assert "--limit spare -e kube_reset_without_cluster=true" in said


def test_removal_that_was_killed_after_the_reset_can_be_finished():
    assert removal(bare(Listing("win-1"), "win-1")) == ""


def test_dead_host_that_matches_no_node_is_no_success_while_a_dead_node_has_no_host():
    leaver = dead(Listing("web"))
    assert "kube_override_hostname=win-2" in removal(leaver, not_ready=["win-2"])
    assert removal(leaver, Listing("win-2"), not_ready=["win-2"]) == ""
    assert removal(leaver, not_ready=["win-2"], removed_nodes={"win-7": "web"}) == ""


def test_ready_node_is_not_taken_for_a_dead_host_by_its_first_label_alone():
    leaver = dead(Listing("win-1.other.example"))
    assert "too little to go by for the Node win-1" in removal(leaver)
    assert removal(leaver, not_ready=["win-1"]) == ""
    assert removal(leaver, removed_nodes={"win-1.other.example": "win-1.other.example"}) == ""


@pytest.mark.parametrize(
    ("listing", "other"),
    [
        (Listing("win-1"), Listing("web", kube_override_hostname="win-1")),
        (Listing("gone", ansible_host="192.0.2.21"), Listing("win-1")),
        (Listing("gone", ansible_host="192.0.2.21"), Listing("web", ansible_host="192.0.2.21")),
        (Listing("win-1.a.example"), Listing("win-1.b.example")),
    ],
)
def test_dead_host_does_not_take_a_node_that_may_be_another_hosts(listing, other):
    said = removal(dead(listing), other, not_ready=["win-1"])
    assert f"the Node win-1 would be deleted for it, but that is the host {other.name}" in said


def test_take_down_refuses_a_worker_or_a_control_plane_host_of_another_cluster():
    ours = answers(Listing("cp-1"), "cp-1")
    assert take_down(ours, answers(Listing("win-1"), "win-1"), bare(Listing("win-2"), "win-2")) == ""
    for name in ("win-1", "cp-2"):
        said = take_down(ours, answers(Listing(name), "prod-7", "their CA"))
        assert f"{name} (the node prod-7): it belongs to another cluster than cp-1" in said


def test_worker_that_outlived_its_control_plane_is_reset_only_on_request():
    leavers = bare(Listing("cp-1"), "cp-1"), answers(Listing("win-1"), "win-1")
    assert "-e kube_reset_without_cluster=true" in take_down(*leavers)
    assert take_down(*leavers, without_cluster=True) == ""


def test_reset_without_the_cluster_still_tells_one_listed_host_from_another():
    said = take_down(answers(Listing("win-1"), "win-2"), others=[Listing("win-2")], without_cluster=True)
    assert "that is the host win-2" in said


def test_of_shuffled_addresses_exactly_the_wrong_ones_are_refused():
    rng, names = random.Random(7), list(ADDRESSES)
    for _round in range(50):
        reached = dict(zip(names, rng.sample(names, len(names)), strict=True))
        listings = {name: Listing(name, ansible_host=ADDRESSES[reached[name]]) for name in names}
        for name, listing in listings.items():
            others = [other for other in listings.values() if other is not listing and rng.random() < 0.5]
            assert bool(removal(answers(listing, reached[name]), *others)) == (reached[name] != name)
