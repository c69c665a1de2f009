import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import HOST_ANNOTATION
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.fleet import Fleet
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.host import Host
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.identity import Identity
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.matching import Evidence, Listing
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.groups import Inventory
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.removal.mix_ups import Leaver, in_a_cluster
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.unit.plugin_utils.windows.world import cluster, pin

NODES = [
    Node("app01", address="192.0.2.1"),
    Node("app02.corp.example", address="192.0.2.2"),
    Node("win-7f3a", address="192.0.2.3", annotations={HOST_ANNOTATION: "web"}),
]


def fleet_of(listings, nodes=tuple(NODES), hosts=None, **fields):
    names = [listing.name for listing in listings]
    within = cluster(nodes={node.name: node for node in nodes}, **fields)
    return Fleet(Inventory([], names, [], names, []), within, hosts or {}, dict(zip(names, listings, strict=True)))


def owners(*arguments, **options):
    fleet = fleet_of(*arguments, **options)
    return {name: node.name for name in fleet.inventory.hosts if (node := fleet.node_of(name))}


def joined(name, ca="our CA"):
    return Host(name, joined=True, identity=Identity(name, [pin(ca)]))


@pytest.mark.parametrize(
    ("listing", "node"),
    [
        (Listing("APP01"), "app01"),
        (Listing("app01", kube_override_hostname="WIN-7F3A"), "win-7f3a"),
        (Listing("app01", kube_override_hostname="gone"), None),
        (Listing("first", ansible_host="192.0.2.1"), "app01"),
        (Listing("first", ip="192.0.2.9", ansible_host="192.0.2.1"), None),
        (Listing("192.0.2.1"), "app01"),
        (Listing("app01.corp.example"), "app01"),
        (Listing("app01.corp.example", ip="192.0.2.9"), None),
        (Listing("APP02"), "app02.corp.example"),
        (Listing("app02.other.example"), None),
        (Listing("app01.other.example", ip="192.0.2.2"), "app02.corp.example"),
        (Listing("web", ip="192.0.2.2"), "win-7f3a"),
        (Listing("Stranger", ip="192.0.2.9"), None),
    ],
)
def test_node_of_a_host_that_is_not_asked_is_found_from_the_inventory(listing, node):
    assert owners([listing]).get(listing.name) == node


def test_what_a_host_says_wins_over_a_guess():
    assert owners([Listing("app01"), Listing("other")], hosts={"other": joined("app01")}) == {"other": "app01"}


def test_host_that_knows_its_node_name_is_given_no_other():
    assert owners([Listing("app01", ip="192.0.2.1")], hosts={"app01": joined("gone")}) == {}


def test_name_in_another_clusters_certificate_takes_none_of_our_nodes():
    assert owners([Listing("guest")], hosts={"guest": joined("app01", "their CA")}) == {}


def test_clone_gets_neither_a_working_machines_node_nor_a_listed_hosts():
    clone = {"spare": Host("app01", identity=Identity(addresses=["192.0.2.9"]))}
    dead = [Node("app01", address="192.0.2.1", ready=False)]
    assert owners([Listing("spare")], hosts=clone) == {}
    assert owners([Listing("spare"), Listing("app01")], dead, clone) == {"app01": "app01"}
    assert owners([Listing("spare")], dead, clone) == {"spare": "app01"}


def test_hosts_that_are_named_like_each_others_nodes_are_told_apart_by_what_the_join_recorded():
    nodes = [Node("a", annotations={HOST_ANNOTATION: "b"}), Node("b", annotations={HOST_ANNOTATION: "a"})]
    assert owners([Listing("a"), Listing("b")], nodes) == {"a": "b", "b": "a"}


def test_equal_guesses_settle_nothing():
    assert owners([Listing("a", ip="192.0.2.1"), Listing("b", ip="192.0.2.1")]) == {}
    assert (
        owners([Listing("a", ip="192.0.2.1")], [Node("x", address="192.0.2.1"), Node("y", address="192.0.2.1")]) == {}
    )


# Few values, so that they collide.
NAMES = st.sampled_from(["a", "b", "c", "a.one", "a.two", "b.one"])
ADDRESSES = st.sampled_from(["", "192.0.2.1", "192.0.2.2", "192.0.2.3"])
RECORDS = st.just({}) | st.fixed_dictionaries({HOST_ANNOTATION: NAMES})
SOME_NODES = st.lists(
    st.builds(Node, NAMES, address=ADDRESSES, ready=st.booleans(), annotations=RECORDS), unique_by=lambda one: one.name
)
LISTING = st.builds(Listing, NAMES, st.sampled_from(["", "", "", "a", "b"]), ADDRESSES, ansible_host=ADDRESSES)
LISTINGS = st.lists(LISTING, min_size=1, unique_by=lambda one: one.name)
BARE = st.builds(Host, NAMES, identity=st.builds(Identity, addresses=st.lists(ADDRESSES, max_size=1)))
ANSWERS = st.dictionaries(NAMES, NAMES.map(joined) | BARE, max_size=3)
seeded = settings(derandomize=True, max_examples=300, deadline=None)


@seeded
@given(LISTINGS, SOME_NODES, ANSWERS)
def test_no_node_goes_to_two_hosts_and_the_order_plays_no_part(listings, nodes, hosts):
    found = owners(listings, nodes, hosts)
    assert len(set(found.values())) == len(found)
    assert owners(listings[::-1], nodes[::-1], hosts) == found


@seeded
@given(LISTINGS, SOME_NODES, ANSWERS)
def test_node_goes_to_a_host_that_holds_its_certificate_if_any_does(listings, nodes, hosts):
    fleet = fleet_of(listings, nodes, hosts)
    for node in nodes:
        holders = [name for name, host in hosts.items() if host.identity.node_name == node.name]
        assert not holders or any(fleet.node_of(name) == node for name in holders)


@seeded
@given(LISTINGS, SOME_NODES)
def test_dead_host_is_removed_only_with_the_node_that_every_other_job_gives_it(listings, nodes):
    fleet = fleet_of(listings, nodes)
    for listing in listings:
        leaver, node = Leaver.of(fleet, listing.name), fleet.node_of(listing.name)
        if not list(in_a_cluster([leaver], fleet)):
            assert fleet.cluster.nodes.get(leaver.node_name) == node
            assert node is None or listing.evidence_for(node) - ({Evidence.FIRST_LABEL} if node.ready else set())


@pytest.mark.parametrize("listing", [Listing("old", ansible_host="192.0.2.1"), Listing("app01.corp.example")])
def test_rerun_of_a_dead_hosts_removal_finds_its_own_node_and_not_a_successor(listing):
    assert owners([listing], removed_nodes={"app01": listing.name}) == {listing.name: "app01"}
    assert owners([listing], removed_nodes={"gone": listing.name}) == {}
