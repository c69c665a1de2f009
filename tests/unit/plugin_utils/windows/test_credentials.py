"""How kube-proxy as a service and the kubelet reach the cluster, also on a node that the first release joined."""

import json
from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.nodes import Node
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.names import CONTROL_PLANE_LABEL
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs, layout

from tests.unit.plugin_utils.windows.host import Host, join, joining, roll_back, upgrade
from tests.unit.plugin_utils.windows.world import cluster, cluster_with_node

SERVICE = {"kube_proxy_windows_mode": "service"}
KUBECONFIG = r"C:\k\config\kube-proxy-kubeconfig.json"
OWN = {"client-certificate": layout.KUBELET_CERTIFICATE, "client-key": layout.KUBELET_CERTIFICATE}
SHARED = {"tokenFile": r"C:\k\config\kube-proxy.token"}
FIRST, BALANCER = "https://192.0.2.10:6443", "https://192.0.2.1:6443"
AS_FIRST_RELEASED = {
    "apiVersion": "v1",
    "kind": "Config",
    "clusters": [{"name": "default", "cluster": {"server": FIRST, "certificate-authority": layout.CA_CERTIFICATE}}],
    "users": [{"name": "default", "user": SHARED}],
    "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
    "current-context": "default",
}


@pytest.fixture
def old():
    host = join(Host(), cluster(), **SERVICE)
    host.put(KUBECONFIG, json.dumps(AS_FIRST_RELEASED, indent=2) + "\n")
    host.put(SHARED["tokenFile"], "the shared token")
    host.disruptions.clear()
    return host


def sharing(version="1.33.4"):
    return replace(cluster_with_node(version), has_shared_proxy_token=True)


def credential(host):
    user = json.loads(host.files[KUBECONFIG])["users"][0]["user"]
    assert (SHARED["tokenFile"] in host.files) == (user == SHARED)
    assert host.services["kube-proxy"].is_running
    return user


def needs_access(host, within):
    situation = host.situation(within, **SERVICE)
    return jobs.summary(situation, jobs.wanted_for_join(situation)).proxy_needs_access


def test_new_service_uses_the_certificate_that_its_kubelet_renews():
    assert needs_access(Host(), cluster(has_shared_proxy_token=True))
    assert credential(join(Host(), cluster(), **SERVICE)) == OWN


def test_node_with_the_shared_token_is_not_disturbed_for_it(old):
    assert not needs_access(old, sharing())
    join(old, sharing(), **SERVICE)
    assert upgrade(old, sharing(), "rollout", **SERVICE) is None
    assert (credential(old), old.disruptions) == (SHARED, [])


def test_next_drain_ends_the_shared_token_and_its_rollback_restores_it(old):
    upgrade(old, sharing("1.34.3"), "rollout", **SERVICE)
    assert credential(old) == OWN
    roll_back(old, sharing("1.34.3"), "rollout")
    assert credential(old) == SHARED


def test_rollback_never_returns_to_a_token_that_has_been_deleted(old):
    upgrade(old, sharing("1.34.3"), "rollout", **SERVICE)
    roll_back(old, cluster_with_node("1.34.3"), "rollout")
    assert credential(old) == OWN


def test_join_mends_a_service_whose_token_was_revoked_wherever_it_is_killed(old):
    revoked = cluster_with_node()
    assert needs_access(old, revoked)
    plan = joining(old, revoked, **SERVICE)
    for killed_after in range(len(plan.steps) + 1):
        host = old.copy()
        host.carry_out(plan, killed_after)
        assert credential(join(host, revoked, **SERVICE)) == OWN
        assert set(host.disruptions) == {"kube-proxy stopped"}


def test_node_that_registers_again_gives_up_the_shared_token(old):
    without_node = cluster(has_shared_proxy_token=True)
    assert needs_access(old, without_node)
    assert credential(join(old, without_node, **SERVICE)) == OWN


def with_endpoint(url, endpoint_node="", version="1.33.4"):
    within = cluster_with_node(version)
    members = {f"cp-{n}": Node(f"cp-{n}", address=f"192.0.2.{9 + n}", labels={CONTROL_PLANE_LABEL: ""}) for n in (1, 2)}
    return replace(within, api_server=url, endpoint_node=endpoint_node, nodes=within.nodes | members)


def server(host):
    return host.situation(None).identity.api_server


def test_kubelet_follows_the_cluster_to_a_stable_endpoint_under_a_drain_and_can_be_rolled_back(node):
    node.put(layout.KUBELET_KUBECONFIG, f'server: "{FIRST}"')
    moved = with_endpoint(BALANCER)
    assert server(join(node, moved)) == FIRST
    upgrade(node, moved, "rollout")
    assert (server(node), upgrade(node, moved, "again")) == (BALANCER, None)
    roll_back(node, moved, "rollout")
    assert server(node) == FIRST


def test_kubelet_that_was_pointed_at_a_load_balancer_is_never_moved_to_one_host(node):
    node.put(layout.KUBELET_KUBECONFIG, f'server: "{BALANCER}"')
    assert upgrade(node, with_endpoint(FIRST, "cp-1", "1.34.3"), "rollout")
    assert server(node) == BALANCER
