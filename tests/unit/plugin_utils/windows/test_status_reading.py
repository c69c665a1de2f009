import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.fleet.host import DRAIN, PlanStep
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.status.windows_host import QUERY, windows_reading
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs, layout

from tests.unit.plugin_utils.windows.host import Host
from tests.unit.plugin_utils.windows.world import NOW, certificate, cluster_with_node

EXTRAS = {"registry_keys": [], "encryption": None, "endpoints": []}


def read(host, extras=None, **variables):
    return windows_reading(host.situation(cluster_with_node(), **variables), {**EXTRAS, **(extras or {})})


def test_node_as_joined_has_no_drift_and_its_full_build(node):
    reading = read(node, kube_windows_prepull_images=["example.com/big:1"])
    assert (reading.joined, reading.host.node_name, reading.build) == (True, "win-1", "10.0.20348.2762")
    assert reading.host.steps + reading.refusals + reading.troubles + reading.pending_reboot == []


@pytest.mark.parametrize(
    ("variables", "step"),
    [
        ({}, PlanStep("open TCP 10250 in the firewall")),
        ({"kube_version": "1.34.3"}, PlanStep("kubelet 1.33.4 -> 1.34.3", DRAIN)),
    ],
)
def test_drift_is_the_steps_that_cluster_yml_would_take(node, variables, step):
    del node.firewall["mixedfleet-kubelet"]
    steps = read(node, **variables).host.steps
    assert step in steps
    assert steps == jobs.look(node.situation(cluster_with_node(), **variables), "cluster")[0].steps


def test_refusal_does_not_hide_the_rest(node):
    reading = read(node, kube_override_hostname="web")
    assert (reading.host.node_name, reading.build, reading.is_compared) == ("win-1", "10.0.20348.2762", False)
    assert "cannot be renamed to web" in reading.refusals[0]


def test_host_that_has_not_joined_is_not_compared():
    reading = read(Host())
    assert (reading.joined, reading.host.node_name, reading.host.steps) == (False, "win-1", [])


def test_expired_certificate_still_names_the_node(node):
    node.put(layout.KUBELET_CERTIFICATE, certificate("system:node:other", NOW - 1))
    reading = read(node)
    assert (reading.joined, reading.host.node_name, reading.certificates[0].expires) == (True, "other", NOW - 1)


def test_damaged_record_does_not_hide_the_rest(node):
    node.put(layout.RELEASE, "{")
    reading = read(node, {"registry_keys": QUERY["registry_keys"][1:]})
    assert "release.json is damaged" in reading.troubles[0]
    assert reading.pending_reboot == ["asked for by Windows Update"]


def test_address_is_a_duplicate_only_within_one_network(node):
    pairs = [("10.0.0.1", "a"), ("10.0.0.1", "A"), ("10.0.0.2", "a"), ("10.0.0.2", "b"), ("", "a"), ("", "a")]
    endpoints = [{"address": address, "network": network} for address, network in pairs]
    assert read(node, {"endpoints": endpoints}).duplicate_addresses == ["10.0.0.1"]


@pytest.mark.parametrize(
    ("volume", "said"),
    [
        (None, "BitLocker is not installed"),
        ({"volume": "FullyEncrypted", "protection": "On"}, "protected by BitLocker"),
        ({"volume": "FullyEncrypted", "protection": "Off"}, "BitLocker is suspended"),
        ({"volume": "FullyDecrypted", "protection": "Off"}, "BitLocker is off"),
        (
            {"volume": "EncryptionInProgress", "protection": "Off"},
            "BitLocker does not protect it (EncryptionInProgress)",
        ),
        ({"error": "denied"}, "BitLocker's state cannot be read (denied)"),
    ],
)
def test_encryption(node, volume, said):
    assert read(node, {"encryption": volume}).encryption == said
