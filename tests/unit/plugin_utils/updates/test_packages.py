from dataclasses import replace

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.packages.updater import Offer
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.updates import findings, packages

NOTHING = Offer("Debian 12", left_out={"runc": "1.2"}, kept={"runc": "1.1"}, spared=["runc"])
SOME = replace(NOTHING, updates={"openssl": "3.1", "bash": "5.3"})


def host(offer, *signs):
    return packages.with_offer({"joined": True}, offer, [], signs)


def test_only_a_host_with_an_update_an_interrupted_installation_or_a_pending_restart_is_drained():
    hosts = [host(NOTHING), host(SOME), host(replace(NOTHING, broken=["bash"])), host(NOTHING, "a new kernel")]
    assert [{step["cost"] for step in each["steps"]} for each in hosts] == [set(), {"drain"}, {"drain"}, {"drain"}]


def test_each_version_of_an_update_on_each_system_needs_a_canary():
    tried = set(host(SOME)["novelties"])
    assert tried >= set(host(replace(SOME, updates={"bash": "5.3"}))["novelties"])
    assert not tried >= set(host(replace(SOME, updates={"bash": "5.4"}))["novelties"])
    assert tried.isdisjoint(host(replace(SOME, system="Ubuntu 24.04"))["novelties"])


def test_hosts_that_are_alike_share_their_lines():
    assert findings.search_lines({"a": host(SOME), "b": host(SOME)}) == [
        "a, b: Debian 12",
        "  2 updates: bash 5.3, openssl 3.1",
        "  left out: runc 1.2 (Kubernetes and the runtime stay at their versions)",
    ]


def test_turn_fails_for_what_is_left_and_for_a_package_that_had_to_stay():
    assert not list(packages.failures(SOME, NOTHING, {}))
    moved, left = packages.failures(SOME, replace(SOME, kept={"runc": "1.2"}), {"msg": "No space left"})
    assert "runc 1.1 did not stay" in moved
    assert left.startswith("bash 5.3, openssl 3.1 could not be installed")
    assert left.endswith("No space left")


def test_second_try_still_names_the_half_installed_package_and_its_error():
    broken = replace(NOTHING, broken=["bash"])
    (said,) = packages.failures(broken, broken, {"msg": "skipped", "mending": "postinst: no room"})
    assert said == "bash: half installed. Repair or remove that on the host, then run again.\npostinst: no room"
