import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.daemonsets import DaemonSet
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.addons import admission

from tests.unit.plugin_utils.windows.world import cluster, cluster_with_node

DEFAULT = "os=windows:NoSchedule"


def test_only_namespaces_where_the_add_ons_run_pods_are_exempt():
    definitions = [
        {"kind": "DaemonSet", "metadata": {"namespace": "agents"}, "spec": {"template": {}}},
        {"kind": "Job", "metadata": {}, "spec": {"template": {}}},
        {"kind": "ConfigMap", "metadata": {"namespace": "shop"}},
    ]
    exempt = admission.request(cluster(), "enforce", definitions, [], is_join=True).exempt_namespaces
    assert {"agents", "default", "kube-windows", "calico-system"} <= set(exempt)
    assert "shop" not in exempt


def test_naming_a_daemonset_after_a_network_earns_no_exemption_later():
    found = cluster(daemonsets=[DaemonSet("network", "kube-flannel-ds"), DaemonSet("shop", "logs")])
    request = admission.request(found, "enforce", [], [], is_join=True)
    assert (request.first_exempt_namespaces, "network" in request.exempt_namespaces) == (["network"], False)


def test_an_upgrade_counts_only_the_nodes_that_have_joined():
    join, upgrade = (admission.request(cluster_with_node(), "enforce", [], ["win-2"], is_join=x) for x in (True, False))
    assert (join.windows_nodes, join.may_tighten) == (["win-1", "win-2"], True)
    assert (upgrade.windows_nodes, upgrade.may_tighten) == (["win-1"], False)


@pytest.mark.parametrize(
    ("on_the_node", "node_taints", "joining", "shared"),
    [
        ([DEFAULT, "node.kubernetes.io/unschedulable:NoSchedule"], [None], ["win-2"], [DEFAULT]),
        (["pool=win:NoExecute", "spot:PreferNoSchedule"], [None], ["win-1"], ["pool=win:NoExecute"]),
        (["pool=win:NoExecute"], [None], ["win-2"], []),
        ([DEFAULT], [None, []], [], []),
        ([], [None], [], []),
    ],
)
def test_a_taint_counts_only_if_it_keeps_pods_off_every_windows_node(on_the_node, node_taints, joining, shared):
    found = cluster_with_node(taints=on_the_node)
    assert (
        admission.request(found, "enforce", [], joining, is_join=True, node_taints=node_taints).windows_taints == shared
    )
