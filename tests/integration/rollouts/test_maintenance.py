"""A Windows host goes away for a repair, and the Linux workers are upgraded in two windows meanwhile."""

import pytest

from tests.budgets import guarded

LAB = ("--linux", "2", "--windows", "1", "--version", "1.34.3", "--worker-version", "1.33.4")
MARK = "mixedfleet.kubeadm/maintenance"

pytestmark = pytest.mark.slow


def run(lab, name, *arguments):
    return lab.playbook(name, *arguments).succeeded()


def nodes(lab, having):
    return [node["metadata"]["name"] for node in lab.get("nodes")["items"] if having(node)]


def cordoned(lab):
    return nodes(lab, lambda node: node["spec"].get("unschedulable"))


def behind(lab):
    return nodes(lab, lambda node: node["status"]["nodeInfo"]["kubeletVersion"] != "v1.34.3")


def test_a_start_drains_within_the_budgets(lab):
    run(lab, "join-windows.yml")
    with guarded(lab) as guard:
        run(lab, "maintenance.yml", "-e", "node=win-1 kube_maintenance=start kube_maintenance_reason='new disk'")
    assert (guard.moved_from(), cordoned(lab)) == ({"win-1"}, ["win-1"])


def test_a_window_that_is_over_before_the_first_wave_leaves_the_control_plane_and_the_nodes(lab):
    lab.stop("win-1")
    flag = '{"kube_kubeadm_apiserver_extra_args": {"event-ttl": "2h"}, "kube_stop_after": "1s"}'
    play = run(lab, "upgrade-cluster.yml", "-e", flag)
    assert play.says("the control plane on cp-1; the turn of linux-1, linux-2; the cluster's ClusterConfiguration")
    assert "event-ttl" not in lab.kubectl("get", "pods,configmaps", "--namespace=kube-system", "--output=yaml")
    assert (behind(lab), cordoned(lab)) == (["linux-1", "linux-2"], ["win-1"])


def test_a_run_stops_with_its_nodes_in_service_while_the_host_in_maintenance_is_off(lab):
    play = run(lab, "cluster.yml", "-e", "kube_stop_after=1h kube_canary_pause=2h skip_confirmation=yes")
    assert (play.says("because of kube_stop_after: the turn of linux-2."), play.says("1 upgraded")) == (True, True)
    assert (behind(lab), cordoned(lab)) == (["linux-2"], ["win-1"])


def test_the_next_run_goes_on_and_joins_the_re_imaged_host_but_leaves_it_in_maintenance(lab):
    lab.reimage("win-1")
    play = run(lab, "cluster.yml", "-e", "kube_stop_after=1h skip_confirmation=yes")
    assert (play.says("1 upgraded, 1 joined"), behind(lab), cordoned(lab)) == (True, [], ["win-1"])
    assert "new disk" in lab.get("node", "win-1")["metadata"]["annotations"][MARK]


def test_the_end_returns_it_through_the_gate_and_the_probe(lab):
    assert run(lab, "maintenance.yml", "-e", "node=win-1 kube_maintenance=end").says("back in service")
    assert (cordoned(lab), nodes(lab, lambda node: MARK in node["metadata"]["annotations"])) == ([], [])
