"""Where a Linux agent's pods end up, with the real controllers and scheduler. The nodes are records with no kubelet."""

import json
import time

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.admission import policy

from tests.api_server import api_server, controllers
from tests.integration.api.test_admission import EVERY_TAINT, OS, PATHS, Cluster, mounting

LINUX = ["linux-1", "linux-2"]
# So many that a controller which was refused their pods would seldom get as far as a Linux node's.
WINDOWS = [f"win-{number}" for number in range(1, 21)]
AGENT = mounting("/", **EVERY_TAINT)


@pytest.fixture(scope="module")
def cluster():
    with api_server() as api, controllers(api, "daemonset", "validatingadmissionpolicy-status"):
        for name in (*LINUX, *WINDOWS):
            is_windows = name in WINDOWS
            node = {
                "metadata": {"name": name, "labels": {OS: "windows" if is_windows else "linux"}},
                "spec": {"taints": [{"key": "os", "value": "windows", "effect": "NoSchedule"}] * is_windows},
                "status": {"allocatable": {"pods": "100", "cpu": "4", "memory": "8Gi"}},
            }
            api.create("/api/v1/nodes", node)
        found = Cluster(api)
        found.namespace("agents")
        found.converge(windows_nodes=WINDOWS)
        found.until_it_denies(True, "agents")
        yield found


def eventually(read):
    deadline = time.monotonic() + 120
    while not (found := read()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


def placed(cluster, namespace, count):
    """The nodes of the pods, once each of `count` has one or has been refused one by the policy."""

    def settled():
        pods = cluster.api.get(PATHS["Pod"].format(namespace))["items"]
        done = [pod for pod in pods if "nodeName" in pod["spec"] or policy.NAME in json.dumps(pod["status"])]
        return len(done) == count and done

    return sorted(pod["spec"]["nodeName"] for pod in eventually(settled) if "nodeName" in pod["spec"])


def test_daemonset_without_a_selector_runs_on_every_linux_node_and_on_no_windows_node(cluster):
    cluster.create("agents", "DaemonSet", AGENT)
    assert placed(cluster, "agents", len(LINUX) + len(WINDOWS)) == LINUX


def test_no_expression_fails_the_type_check(cluster):
    def statuses():
        found = [item["status"] for item in cluster.api.get(policy.POLICIES)["items"]]
        return all("typeChecking" in status for status in found) and found

    assert [status["typeChecking"] for status in eventually(statuses)] == [{}] * len(policy.NAMES)
