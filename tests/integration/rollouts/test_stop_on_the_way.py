"""Nodes that have a turn before the control plane moves.

The lab's releases are too close together for the skew policy to ask for a stop, so the nodes are ones left unfinished.
"""

import json

import pytest

from tests.integration.upgrading import claims, cordoned, versions
from tests.watcher import Watcher, violations

pytestmark = pytest.mark.slow
LAB = ("--version", "1.33.4", "--worker-version", "1.32.3", "--linux", "1", "--windows", "1")
WORKERS = ("linux-1", "win-1")


def test_workers_go_to_the_clusters_release_first_and_to_the_new_one_after_the_api_server(lab):
    lab.playbook("join-windows.yml", "-e", "kube_version=1.32.3").succeeded()
    mark = {"mixedfleet.kubeadm/cordon": json.dumps({"format": 1, "job": "upgrade"})}
    left = json.dumps({"metadata": {"annotations": mark}, "spec": {"unschedulable": True}})
    lab.kubectl("patch", "node", *WORKERS, "--field-manager=mixedfleet.kubeadm", "--patch", left)
    wanted = {"kube_version": "1.34.3", "skip_confirmation": True, "upgrade_node_pause_seconds": 1}

    with Watcher(lab) as watcher:
        play = lab.playbook("cluster.yml", "-e", json.dumps({**wanted, "kube_probe_gate": False}))
        print(play.output)
        play.succeeded()

    first = {}
    for event in sorted(watcher.events, key=lambda event: event.revision):
        first.setdefault((event.name, event.minor), event.revision)
    for name in WORKERS:
        assert first[name, 32] < first[name, 33] < first["kube-system/kube-apiserver-cp-1", 34] < first[name, 34]
    assert violations(watcher.events, max_unavailable=1) == []
    assert (set(versions(lab, "").values()), cordoned(lab, ""), claims(lab, "")) == ({"v1.34.3"}, [], {})
    assert play.says("At 1.33.4, these have a turn before the API servers go on: linux-1, win-1")
    assert play.says("3 upgraded.")
