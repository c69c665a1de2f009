from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import Client
from ansible_collections.mixedfleet.kubeadm.plugins.modules.kube_node_wait import Wait, await_nodes

from tests.memory_api import Api

EMPTY_CLUSTER = Client(Api())
ABSENT = {"win-1": ["its kubelet has not registered a Node"]}


def test_call_that_runs_out_says_what_it_waits_for_and_that_the_wait_goes_on():
    assert await_nodes(EMPTY_CLUSTER, ["win-1"], 600, Wait(), longest_call=0) == (ABSENT, False)


def test_timeout_counts_the_earlier_calls():
    assert await_nodes(EMPTY_CLUSTER, ["win-1"], 600, Wait(spent=601), longest_call=0) == (ABSENT, True)
