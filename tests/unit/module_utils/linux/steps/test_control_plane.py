from unittest.mock import Mock

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.shell import Outcome
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.state import State
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.steps.control_plane import upgrade
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.steps.host import Host


@pytest.fixture
def failing_once(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "KUBEADM_LOG", tmp_path / "kubeadm.log")
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    return lambda said: Host(Mock(**{"attempt.side_effect": [Outcome(1, "", said), Outcome(0, "", "")]}), State())


@pytest.mark.parametrize("check", ["ControlPlaneNodesReady", "CreateJob"])
def test_a_check_that_fails_while_the_cluster_settles_is_tried_again(failing_once, check):
    host = failing_once(f"[ERROR {check}]: not yet")

    upgrade(host, "kubeadm", ["apply"])

    assert host.shell.attempt.call_count == 2


def test_any_other_failure_is_final_also_beside_a_check_that_was_ignored(failing_once):
    with pytest.raises(Refusal, match="ImagePull"):
        upgrade(failing_once("[WARNING CreateJob]: ignored\n[ERROR ImagePull]: no such image"), "kubeadm", ["apply"])
