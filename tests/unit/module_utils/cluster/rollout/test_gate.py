"""What the health gate takes for proof, and what a wave costs."""

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils import names
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import Client
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.session import Session, advance
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.state import CLAIM, Caller
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.rollout.steps import roll

OURS = ("kube-proxy-windows", "kube-flannel-windows")


@pytest.fixture
def network(api):
    """Our DaemonSets. A pod of theirs that is deleted has a successor, which is ready if its node is in the result."""

    def make_pods():
        for name, node in ((name, node) for name in OURS for node in api.nodes):
            uid = api.pods.get(f"{name}-{node}", {}).get("metadata", {}).get("uid", f"made at {api.clock}")
            api.add_pod(f"{name}-{node}", node, node in working, name, "apps/v1/DaemonSet", uid=uid)

    working = set(api.nodes)
    for name in OURS:
        metadata = {"namespace": "shop", "name": name, "labels": {names.MANAGED_BY_LABEL: names.COLLECTION}}
        pod = {"spec": {"os": {"name": "windows"}}}
        api.daemonsets.append({"metadata": metadata, "spec": {"selector": {}, "template": pod}})
    api.meanwhile = make_pods
    make_pods()
    return working


def after_the_canary(start, **settings):
    run = start(**settings)
    run.roll_a_wave()
    run.steps("claim", "drain")
    return run


def test_node_that_comes_to_show_the_new_version_passes_at_once(api, start):
    run = after_the_canary(start)
    api.upgrade("win-2")
    began = api.clock
    run.steps("gate")
    assert (run.wave, api.clock) == ({"win-2": "passed"}, began)


@pytest.mark.parametrize("version", ["any", "the same"])
def test_node_that_keeps_its_version_has_to_renew_its_lease(api, start, version):
    run = start()
    run.roll_a_wave()
    target = run.rollout.pending[0]
    target.was_behind, target.version = False, None if version == "any" else target.version
    api.upgrade("win-2")
    run.steps("claim", "drain")
    api.silent.add("win-2")
    run.steps("gate")
    assert "no heartbeat" in run.rollout.turns[0].troubles[0]


def test_node_that_was_rolled_back_has_to_renew_its_lease(api, start):
    run = after_the_canary(start)
    api.upgrade("win-2")
    run.step("gate", failures={"win-2": "The switch failed."})
    api.silent.add("win-2")
    run.steps("gate_after_rollback")
    assert run.wave == {"win-2": "failed"}


@pytest.mark.parametrize("status", ["passed", "rejected"])
def test_our_pods_are_restarted_once_and_have_to_come_back(api, start, network, status):
    run = after_the_canary(start)
    api.upgrade("win-2")
    network.difference_update(["win-2"] if status == "rejected" else [])
    api.clock += 1
    before, began = {name: pod["metadata"]["uid"] for name, pod in api.pods.items()}, api.clock
    run.steps("gate")
    new = {name: pod["metadata"]["uid"] for name, pod in api.pods.items() if pod["metadata"]["uid"] != before[name]}
    assert new == {f"{name}-win-2": f"made at {began + 0.5}" for name in OURS}
    assert run.wave == {"win-2": status}


def call(api, run):
    session = Session(Client(api, 0), run.rollout, Caller(run.name))
    assert advance(session, roll, 300) is None
    run.rollout = session.rollout
    return session


def test_call_that_outlives_an_interrupted_run_ends_its_wave_and_takes_no_other_node(api, start):
    run = start()
    run.steps("claim", "drain")
    api.upgrade(*run.wave)
    run.rollout.errand = ""

    call(api, run)
    assert (run.rollout.outcomes, api.cordoned(), api.claims()) == ({"win-1": "passed"}, [], {})

    call(api, run)
    assert api.cordoned() == ["win-2"]


@pytest.mark.usefixtures("network")
def test_idle_windows_node_costs_one_task_and_at_most_22_requests_beside_watches(api, start):
    run = start(nodes=["win-1", "win-2", "win-3"])
    run.roll_a_wave()
    run.rollout.phase, costs, log = CLAIM, [], []
    while run.rollout.phase != "idle":
        api.upgrade(*run.wave)
        api.requests, run.rollout.errand = 0, ""
        while run.rollout.is_under_way:
            log += call(api, run).lines
        costs.append(api.requests)
    assert (len(costs), max(costs) <= 22) == (3, True)
    assert log[:2] == ["Wave 2 of 3 (windows): win-2", "  win-2  no pods; kubelet 1.34.3; back in service after 1 s"]
