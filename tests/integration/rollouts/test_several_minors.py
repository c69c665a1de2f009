"""From 1.32 to 1.34 in one command, which is killed on the way."""

from itertools import groupby

import pytest

from tests.integration.upgrading import Background, claims, cordoned, versions
from tests.lab.api import eventually
from tests.watcher import Watcher, violations

pytestmark = pytest.mark.slow
LAB = ("--version", "1.32.3", "--linux", "1", "--windows", "1")
UPGRADE = ("upgrade-cluster.yml", "-e", "kube_version=1.34.3")
ROUTE = (*UPGRADE, "-e", "kube_route_versions=1.33.4")


def history(watcher, name, field):
    events = sorted((e for e in watcher.events if e.name == name and not e.gone), key=lambda event: event.revision)
    return [value for value, _alike in groupby(getattr(event, field) for event in events)]


def test_a_release_that_is_missing_from_the_route_is_refused_with_the_line_to_add(lab):
    lab.playbook("join-windows.yml").succeeded()
    play = lab.playbook(*UPGRADE)
    assert (bool(play.code), play.changed, play.says("kube_route_versions: [1.33.")) == (True, set(), True)


def test_the_control_plane_passes_each_minor_and_each_node_is_drained_once(lab):
    state = lab.disk("cp-1") / "var/lib/mixedfleet/state.json"
    with Watcher(lab) as watcher:
        with Background(lab, *ROUTE) as killed:
            eventually(lambda: killed.process.poll() or (state.exists() and '"apply"' in state.read_text()), 300)
            assert killed.process.poll() is None
            killed.kill_parent()
            downloads = lab.mirror_log().count("/release/")
        play = lab.playbook(*ROUTE)
        print(play.output)
        play.succeeded()

    assert "Route: 1.32.3 -> 1.33.4 -> 1.34.3" in "".join(killed.lines)
    assert history(watcher, "kube-system/kube-apiserver-cp-1", "minor") == [32, 33, 34]
    for name in ("cp-1", "linux-1", "win-1"):
        assert (history(watcher, name, "withdrawn"), history(watcher, name, "minor")) == (
            [False, True, False],
            [32, 34],
        )
    assert violations(watcher.events, max_unavailable=1) == []
    assert (set(versions(lab, "").values()), cordoned(lab, ""), claims(lab, "")) == ({"v1.34.3"}, [], {})
    assert lab.exec("cp-1", "ls", "/var/backups").count("etcd-snapshot-") == 2
    assert lab.mirror_log().count("/release/") == downloads > 0
    assert play.says("3 upgraded.")


def test_the_same_command_then_changes_nothing(lab):
    assert lab.playbook(*ROUTE).succeeded().changed == set()
