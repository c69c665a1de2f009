from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.status.matching import Member, match

NODES = [Node("app01", address="192.0.2.1"), Node("app02.corp.example", address="192.0.2.2"), Node("app03")]


def test_silent_host_is_found_by_its_name_or_address():
    members = [Member("first", addresses=["192.0.2.1"]), Member("APP02"), Member("app03.corp.example")]
    assert match(members, NODES) == {"first": "app01", "APP02": "app02.corp.example", "app03.corp.example": "app03"}


def test_what_a_host_says_wins_over_a_guess():
    assert match([Member("app01"), Member("other", node_name="app01")], NODES) == {"other": "app01"}


def test_host_that_knows_its_node_name_is_given_no_other():
    assert match([Member("app01", node_name="gone", addresses=["192.0.2.1"])], NODES) == {}
