from ansible_collections.mixedfleet.kubeadm.plugins.filter.hosts import registrations, token_lifetime


def host(name, address="", joined=False):
    return {"node_name": name, "address": address, "joined": joined, "labels": {"a": "b"}, "taints": None}


def test_registration_is_under_the_node_name_and_keeps_unset_taints_unset():
    assert registrations([host("web")]) == [{"name": "web", "labels": {"a": "b"}, "taints": None}]


def test_token_outlasts_the_images_of_the_hosts_that_go_first():
    assert token_lifetime([{"needs_join": True}] * 6 + [{"needs_join": False}], 5) == 17 * 60
    assert token_lifetime([{"needs_join": True, "slow_images": 1}] * 6, 5) == (17 + 2 * 20) * 60


def test_registration_names_the_host_only_where_the_inventory_calls_it_something_else():
    found = registrations([host("web"), host("win-7f3a")], ["WEB", "batch"])
    assert [entry.get("host") for entry in found] == [None, "batch"]


def test_rolled_node_is_registered_with_the_labels_of_its_new_release():
    hosts = [host("web") | {"next_labels": {"a": "new"}}, host("linux")]
    assert [entry["labels"] for entry in registrations(hosts, rolled=True)] == [{"a": "new"}, {"a": "b"}]
