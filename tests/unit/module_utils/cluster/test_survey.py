import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster import survey as survey_module
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import Client
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.health import NetworkPods

from tests.bench.generated_cluster import GeneratedCluster


class Counted(GeneratedCluster):
    requests = 0

    def send(self, request):
        self.requests += 1
        return super().send(request)


@pytest.fixture
def cluster():
    made = Counted(8, 100)
    for name in ("cp-1", "win-1"):
        made.set_condition(name, "Ready", "Unknown", "Kubelet stopped posting node status.")
    return made


def test_small_cluster_takes_few_requests_and_reads_as_a_large_one_would(cluster, monkeypatch):
    small = survey_module.survey(Client(cluster))
    assert small.cluster.troubled_nodes_with_workloads == ["win-1"]
    assert cluster.requests == 14
    monkeypatch.setattr(survey_module, "PAGE_SIZE", 1)
    assert survey_module.survey(Client(cluster)) == small
    assert cluster.requests > 2 * 12


def test_network_pods_of_one_node_take_one_request(cluster):
    every = NetworkPods.read(Client(cluster))
    cluster.requests = 0
    one = NetworkPods.read(Client(cluster), every.daemonsets, only=["win-1"])
    assert (sorted(pod.name for pod in one.on("win-1")), cluster.requests) == (
        sorted(pod.name for pod in every.on("win-1")),
        1,
    )
    assert one.on("win-1")
