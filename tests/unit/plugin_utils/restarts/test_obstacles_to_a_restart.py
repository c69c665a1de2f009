import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.restarts.obstacles import (
    linux_obstacles,
    windows_obstacles,
)


@pytest.mark.parametrize(("boot", "is_local", "refused"), [("a", False, False), ("b", False, True), ("a", True, True)])
def test_host_that_runs_the_playbook_is_refused(boot, is_local, refused):
    assert any("--limit" in line for line in linux_obstacles(boot, "b", is_local=is_local)) == refused


@pytest.mark.parametrize(
    ("protection", "protectors", "refused"),
    [
        ("On", ["Tpm", "RecoveryPassword"], False),
        ("On", ["TpmPin", "RecoveryPassword"], True),
        ("On", ["Password", "ExternalKey"], True),
        ("On", ["TpmPin", "TpmNetworkKey"], False),
        ("Off", ["TpmPin"], False),
    ],
)
def test_windows_is_refused_if_bitlocker_would_wait_for_somebody(protection, protectors, refused):
    found = windows_obstacles({"protection": protection, "protectors": protectors}, is_allowed=True)
    assert any("Suspend-BitLocker" in line for line in found) == refused


@pytest.mark.parametrize("volume", [None, {"error": "Access denied"}])
def test_windows_is_refused_where_restarts_are_forbidden(volume):
    assert list(windows_obstacles(volume, is_allowed=True)) == []
    assert "kube_windows_allow_reboot" in next(windows_obstacles(volume, is_allowed=False))
