"""A cluster and an inventory in kubespray's shape. The tests run in order, on one Windows host."""

import json

import pytest
import yaml

from tests.integration.sites import HOST, NEW, OLD, assert_in_service, held, is_node, read

pytestmark = pytest.mark.slow
LAB = ("--version", NEW, "--linux", "1", "--windows", "0")
UPGRADE = ("upgrade-cluster.yml", "-e", f"kube_version={NEW[1:]}", "-e", "skip_confirmation=yes")
ANONYMOUS_ACCESS = ("rolebinding", "kubeadm:bootstrap-signer-clusterinfo", "--namespace=kube-public")


@pytest.fixture(scope="module")
def own(lab):
    lab.reshape("kubespray")
    try:
        with lab.guest(HOST) as view:
            yield view
    finally:
        lab.reshape("kubeadm")


@pytest.fixture
def without_anonymous_access(lab):
    """What kubespray's remove_anonymous_access does."""
    binding = lab.get(*ANONYMOUS_ACCESS)
    binding["metadata"] = {key: binding["metadata"][key] for key in ("name", "namespace")}
    lab.kubectl("delete", *ANONYMOUS_ACCESS)
    yield
    lab.kubectl("create", "--filename=-", stdin=json.dumps(binding))


def assert_settings_suit_windows(own):
    kubelet = yaml.safe_load(read(own, r"C:\var\lib\kubelet\config.yaml"))
    assert kubelet["clusterDNS"] == [own.get("service", "coredns", "--namespace=kube-system")["spec"]["clusterIP"]]
    assert kubelet["authentication"]["x509"]["clientCAFile"] in held(own)["files"]
    assert own.kubectl("get", f"--raw=/api/v1/nodes/{HOST}/proxy/healthz") == "ok"


def shared_configuration(own):
    found = own.get("configmaps", "kube-proxy", "kubelet-config", "kubeadm-config", "--namespace=kube-system")
    return json.dumps([each["data"] for each in found["items"]])


def test_windows_host_joins_and_kubesprays_configuration_is_left_alone(own):
    before = shared_configuration(own)
    assert all(trait in before for trait in ("127.0.0.1:6443", "169.254.25.10", "/etc/kubernetes/ssl/ca.crt"))
    own.playbook("join-windows.yml", "--become", "-e", f"kube_version={OLD[1:]}").succeeded()
    assert_in_service(own, OLD)
    assert_settings_suit_windows(own)
    assert shared_configuration(own) == before


def test_linux_hosts_are_left_to_kubespray(own):
    play = own.playbook(*UPGRADE, "-e", "kube_version=1.34.3")
    assert (bool(play.code), play.changed, play.says("--limit kube_windows")) == (True, set(), True)
    assert_in_service(own, OLD)


def test_windows_host_upgrades_and_keeps_its_own_settings(own):
    own.playbook(*UPGRADE, "--become", "--limit", "kube_windows").succeeded()
    assert_in_service(own, NEW)
    assert_settings_suit_windows(own)


def test_windows_host_is_removed(own):
    own.playbook("remove-node.yml", "--become", "-e", f"node={HOST}", "-e", "skip_confirmation=yes").succeeded()
    assert not is_node(own)


def test_windows_host_joins_without_anonymous_access(own, without_anonymous_access):
    own.playbook("join-windows.yml").succeeded()
    assert_in_service(own, NEW)
