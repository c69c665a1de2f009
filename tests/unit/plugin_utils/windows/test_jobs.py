from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs

from tests.unit.plugin_utils.windows.world import cluster_with_node


@pytest.mark.parametrize("version", ["1.33.4", "1.34.3"])
def test_upgrade_has_no_step_for_a_host_whose_node_is_gone(node, version):
    del node.firewall["mixedfleet-kubelet"]
    with_it = cluster_with_node()

    def steps(cluster):
        return jobs.look(node.situation(cluster, kube_version=version), "upgrade")[0].steps

    assert steps(with_it)
    assert steps(replace(with_it, nodes={})) == []
