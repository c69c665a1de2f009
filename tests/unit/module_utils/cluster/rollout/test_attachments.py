"""A drain ends when its pods' volumes are detached, and waits for no other."""

from __future__ import annotations

import pytest

from tests.unit.module_utils.cluster.rollout.test_drain import JOBS, drained, planned, reason_to_stop

IN_TREE = "kubernetes.io/iscsi/192.0.2.5:3260:iqn.2001-04.test:data:0"
CLAIMED = {"name": "data", "persistentVolumeClaim": {"claimName": "logs"}}


def attach(api, volume="pv-db", node="win-1", **status):
    spec = {"attacher": "disk.csi.test", "nodeName": node, "source": {"persistentVolumeName": volume} if volume else {}}
    api.attachments.append({"metadata": {"name": f"csi-{volume}"}, "spec": spec, "status": status})


def add_daemon(api, volume):
    api.add_pod("agent", "win-1", owner="agent", kind="apps/v1/DaemonSet", spec={"volumes": [volume]})


def waits_for(run):
    assert run.step("claim") is None
    return run.step("drain", patience=60)


@pytest.mark.parametrize("job", JOBS)
def test_host_is_not_touched_until_the_volume_of_its_last_pod_is_detached(api, start, job):
    api.add_pod("db", "win-1")
    attach(api)
    run = planned(start, job)

    assert waits_for(run) == "volumes to detach: pv-db (disk.csi.test) on win-1"
    assert (api.pods, run.wave, run.rollout.errand) == ({}, {"win-1": "waiting"}, "")

    api.attachments.clear()
    assert run.step("drain") is None
    assert run.wave == {"win-1": "drained"}


@pytest.mark.parametrize("listed", [{"volumesInUse": [IN_TREE]}, {"volumesAttached": [{"name": IN_TREE}]}])
def test_volume_that_only_the_node_lists_is_waited_for(api, start, listed):
    api.nodes["win-1"]["status"] |= listed

    assert IN_TREE in waits_for(planned(start))


def test_run_that_finds_the_pods_gone_waits_too(api, start):
    api.nodes["win-1"]["metadata"]["annotations"]["csi.volume.kubernetes.io/nodeid"] = '{"disk.csi.test":"win-1"}'
    attach(api)

    assert "pv-db" in waits_for(planned(start))


@pytest.mark.parametrize(
    ("used", "volume"),
    [(CLAIMED, "pv-logs"), ({"name": "spool", "ephemeral": {}}, "pv-spool"), ({"name": "a", "azureDisk": {}}, "")],
)
def test_volumes_of_a_pod_that_stays_and_of_other_nodes_hold_no_drain(api, start, used, volume):
    api.bound = {"logs": "pv-logs", "agent-spool": "pv-spool"}
    api.nodes["win-1"]["status"]["volumesAttached"] = [{"name": "kubernetes.io/csi/disk.csi.test^1"}]
    add_daemon(api, used)
    attach(api, volume)
    attach(api, "pv-other", "win-2")
    attach(api)
    run = planned(start)
    assert waits_for(run) == "volumes to detach: pv-db (disk.csi.test) on win-1"

    api.attachments.pop()

    assert run.step("drain") is None
    assert run.wave == {"win-1": "drained"}


def test_volume_that_never_detaches_stops_the_run_by_name_and_the_node_goes_back_in_service(api, start):
    api.add_pod("db", "win-1")
    attach(api, detachError={"message": "the array does not answer"})
    run = planned(start, drain_timeout=120)

    assert not drained(run)

    reason = reason_to_stop(run)
    assert "win-1: volume pv-db (disk.csi.test: the array does not answer) is still attached." in reason
    assert "kube_drain_wait_for_volumes=false" in reason
    assert api.cordoned() == []


def test_volumes_get_their_own_time_after_a_budget_has_used_most_of_the_drains(api, start):
    api.add_pod("db", "win-1")
    attach(api)
    run = planned(start, drain_timeout=120)
    api.add_spent_budget()
    api.meanwhile = lambda: [api.budgets.clear() if api.clock > 100 else 0, api.clock > 200 and api.attachments.clear()]

    assert drained(run)


@pytest.mark.parametrize("doubt", ["", "another replica runs", "still mounted", "the driver answered"])
def test_unmounted_volume_holds_no_drain_while_its_drivers_controller_has_no_node(api, start, doubt):
    api.add_pod("db", "win-1")
    attach(api, detachError={"message": "busy"} if doubt == "the driver answered" else {})
    api.attachments[0]["metadata"] |= {} if doubt == "still mounted" else {"deletionTimestamp": "2027-01-01T00:00:00Z"}
    sidecar = {"containers": [{"image": "registry.k8s.io/sig-storage/csi-attacher:v4.4.2"}]}
    for node in ("", *["win-2"] * (doubt == "another replica runs")):
        api.add_pod(f"csi-{node}", node, owner="csi", spec=sidecar)
    api.pods["csi-"]["status"] = {
        "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]
    }
    run = planned(start, drain_timeout=10)

    assert drained(run) == (not doubt)
    assert any("since shop/csi, which detaches volumes, has no node" in line for line in run.warnings) == (not doubt)


@pytest.mark.parametrize(("asked", "is_stuck"), [("1970-01-01T00:00:00Z", True), ("1970-01-01T23:50:00Z", False)])
def test_volume_that_was_stuck_long_before_the_drain_is_only_a_warning(api, start, asked, is_stuck):
    api.clock = 86400
    api.add_pod("db", "win-1")
    attach(api, detachError={"message": "no such disk"})
    api.attachments[0]["metadata"]["deletionTimestamp"] = asked
    run = planned(start, drain_timeout=10)

    assert drained(run) == is_stuck
    assert any("stuck since before this drain: pv-db" in line for line in run.warnings) == is_stuck


def test_operator_can_go_on_without_the_wait(api, start):
    api.add_pod("db", "win-1")
    attach(api)

    assert drained(planned(start, kube_drain_wait_for_volumes=False))


def test_node_that_is_down_is_not_waited_for(api, start):
    api.nodes["win-1"]["status"] |= {"conditions": [{"type": "Ready", "status": "Unknown"}], "volumesInUse": [IN_TREE]}

    assert drained(planned(start, "removal"))


def test_idle_node_without_a_storage_driver_costs_no_request(api, start):
    def requests(node, **variables):
        # Heartbeats come at whole seconds, so each run starts at one.
        api.sleep(-api.clock % 1)
        before = api.requests
        run = planned(start, nodes=[node], **variables)
        run.roll_a_wave()
        return api.requests - before

    requests("win-1")

    assert requests("win-2") == requests("win-3", kube_drain_wait_for_volumes=False)
