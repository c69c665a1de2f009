import json

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster import flannel, flannel_change
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from hypothesis import given
from hypothesis import strategies as st

RIGHT = {"Type": "vxlan", "VNI": 4096, "Port": 4789}


class Api:
    """Answers the reads that a plan makes. Each node is the VNI that it announces, or None if it is down."""

    def __init__(self, backend, nodes, annotations=None, name="kube-flannel-ds"):
        pod = {"volumes": [{"configMap": {"name": "cfg"}}]}
        daemonset = {
            "metadata": {"name": name, "namespace": "net"},
            "spec": {"selector": {}, "template": {"spec": pod}},
        }
        self.lists = {"daemonsets": [daemonset], "pods": [], "nodes": [self.node(*pair) for pair in nodes.items()]}
        self.config = {
            "metadata": {"annotations": annotations},
            "data": {"net-conf.json": json.dumps({"Backend": backend})},
        }

    def node(self, name, vni):
        annotations = {"flannel.alpha.coreos.com/backend-data": json.dumps({"VNI": vni})}
        conditions = [{"type": "Ready", "status": str(vni is not None)}]
        return {"metadata": {"name": name, "annotations": annotations}, "status": {"conditions": conditions}}

    def items(self, path):
        return self.lists[path.rpartition("/")[2]]

    lean_items = items

    def find(self, path):
        return self.config


@given(st.dictionaries(st.sampled_from(["VNI", "vni", "Port", "port", "MTU"]), st.integers(0, 9000), max_size=3))
def test_the_changed_settings_suit_windows_and_lose_nothing_else(fields):
    before = {"Network": "10.244.0.0/16", "backend": {"Type": "vxlan", **fields}}
    after = flannel.for_windows(before)
    assert flannel.suits_windows(after) and flannel.for_windows(after) == after
    assert flannel.backend(after, "VNI") == max(flannel.backend(before, "VNI"), 4096)
    assert (after["Network"], after["Backend"].get("MTU")) == (before["Network"], fields.get("MTU"))


@pytest.mark.parametrize(
    ("api", "nodes", "old_vnis"),
    [
        (Api({"type": "VXLAN"}, {"a": 1, "b": 1}), ["a", "b"], [1]),
        (Api({"Type": "vxlan", "VNI": 5000}, {"a": 5000}), ["a"], []),
        (Api(RIGHT, {"a": 4096, "b": 1}), ["b"], [1]),
        (Api(RIGHT, {"a": 4096, "b": None}, {flannel.CHANGE_ANNOTATION: "1"}), ["a", "b"], [1]),
        (Api(RIGHT, {"a": 4096, "b": None}), [], []),
    ],
)
def test_flannel_restarts_wherever_it_may_still_run_on_old_settings(api, nodes, old_vnis):
    change = flannel_change.plan(api)
    assert (change.nodes, change.old_vnis, "OUTAGE" in change.summary) == (nodes, old_vnis, bool(nodes))


@pytest.mark.parametrize(
    ("api", "words"),
    [
        (Api({"Type": "vxlan"}, {"a": 1, "b": None}), "b is not Ready"),
        (Api({"Type": "host-gw"}, {"a": 1}), "only vxlan"),
        (Api(RIGHT, {"a": 1}, name="canal"), "canal, so there is no Flannel"),
    ],
)
def test_a_change_that_cannot_be_completed_is_not_begun(api, words):
    with pytest.raises(Refusal, match=words):
        flannel_change.plan(api)
