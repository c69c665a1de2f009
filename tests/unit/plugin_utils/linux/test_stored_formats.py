"""Hosts as a run of the first release left them. first_release/ holds state.json as that release wrote it."""

import json
from pathlib import Path

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.state import State
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.plans import upgrade
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import switch

from tests.unit.plugin_utils.control_plane.plans import test_upgrade as control_plane
from tests.unit.plugin_utils.linux.host import CONFIG, STATE, node
from tests.unit.plugin_utils.linux.plans import test_switch as worker
from tests.unit.plugin_utils.linux.test_situation import NODE, site

WRITTEN = {path.stem: path.read_text() for path in Path(__file__).with_name("first_release").iterdir()}


def in_mid_switch():
    host = node(method="apt")
    for version in ("1.33.4", "1.34.3"):
        for name in ("kubeadm", "kubeadm.deb", "kubelet", "kubelet.deb", "kubectl", "kubectl.deb"):
            host.files[f"/opt/mixedfleet/releases/v{version}/{name}"] = version
    host.files |= {STATE: WRITTEN["killed_switch"], CONFIG: "written by 1.34.3", "/usr/bin/kubeadm": "1.34.3"}
    return host


@pytest.mark.parametrize("name", WRITTEN)
def test_the_state_is_written_back_with_all_that_it_held(tmp_path, monkeypatch, name):
    for folder in ("STATE_FOLDER", "BEFORE_UPGRADE"):
        monkeypatch.setattr(paths, folder, tmp_path)
    monkeypatch.setattr(paths, "STATE", tmp_path / "state.json")
    paths.STATE.write_text(WRITTEN[name])

    State.read().save()

    now, then = json.loads(paths.STATE.read_text()), json.loads(WRITTEN[name])
    # Later releases add fields.
    now["previous"] = now["previous"] and {key: now["previous"][key] for key in then["previous"]}
    assert {key: now[key] for key in then} == then


@pytest.mark.parametrize("is_finished_first", [False, True])
def test_its_killed_switch_is_finished_or_rolled_back(is_finished_first):
    host, where = in_mid_switch(), site(NODE, version="1.34.3")
    if is_finished_first:
        host.carry_out(switch.switch(host.situation(where), "first"))
        assert (host.running, host.state.switching) == ("1.34.3", False)

    host.carry_out(worker.back(host))

    assert worker.in_use(host) == worker.in_use(node(method="apt"))


def test_its_killed_upgrade_of_the_control_plane_is_finished_with_no_second_snapshot():
    host, manifest = control_plane.staged(), f"{paths.MANIFESTS}/kube-apiserver.yaml"
    host.files["/var/lib/mixedfleet/before-upgrade/manifests/kube-apiserver.yaml"] = host.files.pop(manifest)
    host.files[STATE] = WRITTEN["killed_upgrade"]
    assert not upgrade.needs_snapshot(host.situation(control_plane.WHERE))

    control_plane.finish(host)

    assert (host.kubeadm_runs[-1], "v1.34.3" in host.files[manifest]) == ("apply", True)
    assert not host.below(paths.BEFORE_UPGRADE)
