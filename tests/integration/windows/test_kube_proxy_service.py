"""kube-proxy as a Windows service, and the way there and back."""

import json

import pytest

from tests.integration.windows_hosts import daemon_pods, never_two_proxies, programs, state, ways_to_pods
from tests.lab.api import eventually

pytestmark = pytest.mark.slow

LAB = ("--linux", "0", "--windows", "0")
HOST = "win-42"
KUBECONFIG = "/c/k/config/kube-proxy-kubeconfig.json"


def run(lab, playbook, mode):
    return lab.playbook(
        playbook, "--limit", HOST, "-e", "kube_max_unavailable=100%", "-e", f"kube_proxy_windows_mode={mode}"
    ).succeeded()


@pytest.fixture(scope="module")
def lab(lab):
    """The lab, with one node that has joined in this mode."""
    with lab.guest(HOST) as own:
        run(own, "join-windows.yml", "service")
        yield own


def proxies(lab):
    """The state of the service, and the number of kube-proxy pods."""
    service = state(lab, HOST)["services"].get("kube-proxy", {})
    return service.get("state"), sum("kube-proxy" in name for name in daemon_pods(lab, HOST))


def rights(lab, user):
    """Those over resources. Every service account may also read a few URLs."""
    lines = lab.kubectl("auth", "can-i", "--list", "--no-headers", f"--as={user}").splitlines()
    return {tuple(line.split()) for line in lines if not line.lstrip().startswith("[")}


def test_service_programs_the_network_and_a_rerun_changes_nothing(lab):
    assert proxies(lab) == ("Running", 0)
    assert state(lab, HOST)["hns"]["policylists"]
    assert run(lab, "join-windows.yml", "service").changed == set()


def test_credential_is_the_nodes_own_certificate_with_the_rights_of_the_linux_kube_proxy(lab):
    (user,) = json.loads(lab.exec(HOST, "cat", KUBECONFIG))["users"]
    assert set(user["user"].values()) == {r"C:\var\lib\kubelet\pki\kubelet-client-current.pem"}
    assert rights(lab, f"system:node:{HOST}") == rights(lab, "system:serviceaccount:kube-system:kube-proxy")
    assert lab.get("secrets", "--namespace=kube-windows")["items"] == []


def test_service_comes_back_after_a_reboot_once_the_routes_to_other_nodes_have(lab):
    lab.fault(HOST, "slow-routes")
    lab.stop(HOST)
    lab.start(HOST)
    eventually(lambda: ways_to_pods(lab, HOST), 120)
    lab.fault(HOST, "clear")
    assert ways_to_pods(lab, HOST) == {lab.address("cp-1")}
    assert proxies(lab) == ("Running", 0)


def test_changing_mode_either_way_never_leaves_two_proxies(lab):
    for mode, expected in (("daemonset", (None, 1)), ("service", ("Running", 0))):
        with never_two_proxies(lab, HOST):
            run(lab, "upgrade-cluster.yml", mode)
        assert (proxies(lab), len(programs(lab, HOST, "kube-proxy"))) == (expected, 1)
        assert not lab.get("node", HOST)["spec"].get("unschedulable")
