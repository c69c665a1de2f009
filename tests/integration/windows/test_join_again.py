"""Restarts, nodes that have come apart, and the modules and the role in users' own playbooks. Keep the tests' order."""

import json
import re
from types import SimpleNamespace

import pytest

from tests.integration.joining import CONTROL_PLANE_ONLY, PLAYBOOK, Site, failure, taints, words
from tests.integration.upgrading import Background
from tests.lab.api import eventually

pytestmark = pytest.mark.slow
LAB = CONTROL_PLANE_ONLY
ONE, TWO, THREE, SPARE = MACHINES = [f"win-{number}" for number in range(16, 20)]
ON_CONTROL_PLANE = {"delegate_to": "cp-1", "become": True}
CLUSTER = {"cluster": "{{ reading.cluster }}"}
CA = "/c/etc/kubernetes/pki/ca.crt"


@pytest.fixture(scope="module")
def site(lab, tmp_path_factory):
    with Site.of(lab, tmp_path_factory.mktemp("site"), *MACHINES) as site:
        site.set(ONE, kube_windows_defender_exclusions=True)
        site.set(THREE, kubelet_config_extra_args={"serverTLSBootstrap": True})
        site.set(SPARE, kube_windows_allow_reboot=False)
        lab.fault(TWO, "reboot-twice")
        lab.fault(THREE, "no-reboot-needed")
        yield site


def restart(site, host):
    site.lab.stop(host)
    site.lab.start(host)


def reboots_left(site, host):
    features = json.loads(site.lab.exec(host, "cat", "/var/lib/windows/features.json"))
    return features.get("Containers", {}).get("reboots_left")


@pytest.fixture(scope="module")
def first(site):
    before = site.holdings(SPARE)
    with Background(site.lab, PLAYBOOK) as run:
        # Windows makes the second restart by itself, some time after WinRM has begun to answer.
        eventually(lambda: run.process.poll() is not None or (reboots_left(site, TWO) == 1 and site.dump(TWO)), 600)
        assert run.process.poll() is None, "the run ended before the second restart"
        restart(site, TWO)
        return SimpleNamespace(play=run.wait(), before=before)


def test_hosts_join_after_one_restart_two_or_none(site, first):
    assert first.play.failed == {SPARE}
    assert [host for host in (ONE, TWO, THREE) if not site.works(host)] == []


def test_host_is_restarted_only_if_windows_asks(site, first):
    def was_restarted(host):
        calls = site.lab.exec(host, "cat", "/var/lib/windows/calls.jsonl").splitlines()
        return any(json.loads(call)["reboot"] for call in calls)

    assert (was_restarted(ONE), was_restarted(THREE)) == (True, False)


def test_host_that_needs_a_forbidden_restart_is_refused_untouched(site, first):
    assert re.search("needs a restart.*kube_windows_allow_reboot", failure(first.play, SPARE))
    assert site.holdings(SPARE) == first.before


def test_defender_exclusions_are_added_only_on_request(site, first):
    assert "containerd.exe" in str(site.dump(ONE)["exclusions"])
    assert "containerd.exe" not in str(site.dump(TWO)["exclusions"])


def test_pending_serving_certificate_is_reported_with_a_command_that_mends_it(site, first):
    (request,) = re.findall(
        rf"{THREE}: its kubelet waits .*? kubectl certificate approve (\S+)", words(first.play.output)
    )
    site.lab.kubectl("certificate", "approve", request)
    pod = site.network_pods(THREE)[0]["metadata"]["name"]
    eventually(lambda: site.lab.kubectl("logs", "--namespace=kube-windows", pod))


def test_node_makes_its_network_again_after_a_restart(site, first):
    def network_ids():
        return {network["ID"] for network in site.dump(ONE)["hns"]["networks"] if network["Name"] == "flannel.4096"}

    def proxy_runs():
        return any(path.endswith("kube-proxy.exe") for path in site.dump(ONE)["processes"].values())

    before = network_ids()
    restart(site, ONE)
    eventually(lambda: network_ids() - before and proxy_runs() and site.works(ONE), 180)


@pytest.fixture(scope="module")
def second(site, first):
    """One has lost its Node, two its disk, and three its certificate. The spare belongs to another cluster."""
    site.lab.kubectl("label", "node", TWO, "theirs=kept")
    site.lab.kubectl("taint", "node", TWO, "os-")
    before = {host: site.node(host) for host in (ONE, TWO, THREE)}
    site.lab.reimage(TWO)
    site.lab.fault(TWO, "no-reboot-needed")
    site.lab.fault(THREE, "expired-certificate")
    eventually(lambda: "expired-certificate" not in site.lab.exec(THREE, "ls", "/var/lib/windows/faults"))

    site.set(SPARE)
    site.lab.exec(SPARE, "install", "-D", "/dev/stdin", CA, stdin=site.lab.public_ca.read_text())
    site.lab.exec(SPARE, "touch", "/c/etc/kubernetes/kubelet.conf")
    foreign = site.holdings(SPARE)
    site.lab.kubectl("delete", "node", ONE)
    return SimpleNamespace(play=site.join(), before=before, foreign=foreign)


def test_deleted_node_returns_with_a_network_for_its_new_subnet(site, second):
    assert ONE not in second.play.failed
    node = site.node(ONE)
    assert site.works(ONE)
    assert taints(node) == ["os=windows:NoSchedule"]
    assert node["metadata"]["annotations"]["flannel.alpha.coreos.com/backend-type"] == "vxlan"
    (network,) = [network for network in site.dump(ONE)["hns"]["networks"] if network["Name"] == "flannel.4096"]
    assert network["Subnets"][0]["AddressPrefix"] == node["spec"]["podCIDR"]


def test_reimaged_host_takes_its_node_back_as_the_operator_left_it(site, second):
    assert TWO not in second.play.failed
    node = site.node(TWO)
    assert site.works(TWO)
    assert site.dump(TWO)["services"]["kubelet"]["state"] == "Running"
    assert node["metadata"]["uid"] == second.before[TWO]["metadata"]["uid"]
    assert (node["metadata"]["labels"]["theirs"], taints(node)) == ("kept", [])


def test_node_with_an_expired_certificate_gets_a_new_one(site, second):
    assert THREE not in second.play.failed
    assert site.works(THREE)
    pem = site.lab.exec(THREE, "cat", "/c/var/lib/kubelet/pki/kubelet-client-current.pem")
    assert "will not expire" in site.lab.run("openssl", "x509", "-noout", "-checkend", "86400", stdin=pem)


def test_host_of_another_cluster_is_refused_untouched(site, second):
    assert re.search("joined to another cluster.*remove-node.yml", failure(second.play, SPARE))
    assert site.holdings(SPARE) == second.foreign


def module(name, arguments, **keywords):
    return {f"mixedfleet.kubeadm.{name}": arguments, **keywords}


def expect(*conditions):
    return {"ansible.builtin.assert": {"that": conditions}}


@pytest.fixture
def fresh(site):
    site.lab.reimage(SPARE)
    site.lab.fault(SPARE, "no-reboot-needed")
    site.lab.kubectl("delete", "node", SPARE, "--ignore-not-found")
    site.lab.kubectl("delete", "pods", "--all-namespaces", f"--field-selector=spec.nodeName={SPARE}", "--force")
    site.set(SPARE)
    return SPARE


def test_each_module_works_alone_in_a_users_playbook(site, fresh):
    before, token = site.holdings(fresh), {"token": "abc123.0123456789abcdef"}
    site.play(
        fresh,
        module("kube_cluster_info", {}, register="reading", **ON_CONTROL_PLANE),
        module("win_kubeadm_info", {}, register="bare"),
        module("win_kubeadm_prepare", {"kube_version": "1.33.4"}, register="prepared"),
        expect("not bare.joined", "prepared is changed", "not prepared.reboot_required"),
        module("kube_windows_addons", CLUSTER, **ON_CONTROL_PLANE),
        module("kube_join_token", {**token, "nodes": [fresh]}, **ON_CONTROL_PLANE),
        module("win_kubeadm_join", CLUSTER | token, register="joined"),
        module("kube_join_token", {"nodes": [fresh], "state": "absent"}, **ON_CONTROL_PLANE),
        module("kube_node_wait", {"nodes": [fresh]}, register="waited", **ON_CONTROL_PLANE),
        module("win_kubeadm_health", CLUSTER),
        module("kube_cluster_info", {}, register="reading", **ON_CONTROL_PLANE),
        module("win_kubeadm_join", CLUSTER, register="again"),
        module("win_kubeadm_upgrade", CLUSTER, register="same"),
        expect("joined is changed", "waited.problems == {}", "again is not changed", "same is not changed"),
        module("win_kubeadm_upgrade", CLUSTER, register="switched", vars={"kubelet_custom_flags": ["--v=4"]}),
        module("win_kubeadm_reset", {}, register="reset"),
        module("win_kubeadm_reset", {}, register="again"),
        expect("switched is changed", "reset is changed", "again is not changed"),
    ).succeeded()
    after = site.holdings(fresh)
    assert site.node(fresh)["status"]["nodeInfo"]["operatingSystem"] == "windows"
    assert (after["files"], after["firewall"]) == (before["files"], before["firewall"])
    assert {"kubelet", "containerd"}.isdisjoint(after["services"])


def test_role_joins_a_host_in_a_users_play(site, fresh):
    site.play(fresh, roles=["mixedfleet.kubeadm.windows_node"]).succeeded()
    assert site.works(fresh)
    assert site.tokens() == []
