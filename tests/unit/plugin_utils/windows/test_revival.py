import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs, layout

from tests.unit.plugin_utils.windows.world import NOW, certificate, cluster, cluster_with_node

EXPIRED = {layout.KUBELET_CERTIFICATE: certificate("system:node:win-1", NOW - 1)}
CUT_SHORT = dict.fromkeys((layout.KUBELET_CERTIFICATE, layout.KUBELET_KUBECONFIG, layout.CA_CERTIFICATE))


@pytest.mark.parametrize(
    ("changes", "known", "steps", "warnings"),
    [
        ({}, None, 0, 0),
        (EXPIRED, None, 1, 0),
        (EXPIRED, cluster_with_node(), 1, 0),
        (CUT_SHORT, cluster_with_node(), 1, 0),
        (EXPIRED, cluster(), 0, 0),
        ({**EXPIRED, layout.RELEASE: None}, cluster_with_node(), 0, 1),
    ],
    ids=["valid", "no cluster to ask", "expired", "repair cut short", "removed", "built by hand"],
)
def test_only_a_node_of_ours_without_a_valid_certificate_gets_a_new_one(node, changes, known, steps, warnings):
    node.files = {path: text for path, text in (node.files | changes).items() if text is not None}
    found, said = jobs.for_revival(node.situation(known))
    assert (len(found.own_steps), len(said), bool(found.version)) == (steps, warnings, not warnings)
