"""A --limit or a `node` that gives a playbook nothing to work on. These runs contact no host, and need no lab."""

import pytest

from tests.integration.local_runs import run_locally

INVENTORY = """
[kube_control_plane]
cp-1
[kube_windows]
win-1 ansible_connection=ssh ansible_shell_type=powershell ansible_user=admin
[databases]
db-1
"""
slow = pytest.mark.slow


@pytest.fixture
def refusal(tmp_path):
    def run(playbook, *arguments, inventory=INVENTORY):
        (tmp_path / "hosts.ini").write_text(inventory)
        # Should a check ever let the playbook go on, its SSH ends before it reaches anything.
        play = run_locally(playbook, "-i", tmp_path / "hosts.ini", *arguments, ANSIBLE_SSH_EXECUTABLE="false")
        assert (bool(play.code), play.changed) == (True, set())
        return play.unfolded

    return run


@pytest.mark.parametrize(
    "playbook",
    [
        "upgrade-cluster.yml",
        *(
            pytest.param(f"{name}.yml", marks=slow)
            for name in ("cluster", "remove-node", "reset", "verify", "status", "collect-logs", "bundle")
        ),
        *(pytest.param(f"{name}-windows.yml", marks=slow) for name in ("join", "patch")),
    ],
)
def test_limit_that_selects_no_host_of_the_fleet_is_an_error(refusal, playbook):
    assert "--limit databases selects db-1, but this playbook needs a host of" in refusal(
        playbook, "--limit", "databases"
    )


@slow
def test_empty_limit_is_not_taken_for_the_whole_fleet(refusal):
    assert "--limit is empty" in refusal("reset.yml", "--limit", "", "-e", "reset_confirmation=yes")


@slow
def test_upgrade_with_a_kubeconfig_and_no_hosts_is_an_error(refusal, tmp_path):
    (tmp_path / "config").touch()
    said = refusal("upgrade-cluster.yml", "-e", f"kube_kubeconfig={tmp_path}/config", inventory="[databases]\ndb-1\n")
    assert "The inventory has no host in kube_control_plane" in said


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("-e", "node=wn-1"), "node names wn-1, but the inventory's fleet has no such host"),
        pytest.param(("-e", "node="), "node is empty", marks=slow),
        pytest.param(("-e", "node=cp-1", "--limit", "win-1"), "node names cp-1, but", marks=slow),
    ],
)
def test_reset_with_a_node_that_is_no_selected_host_resets_nothing(refusal, arguments, reason):
    assert reason in refusal("reset.yml", *arguments, "-e", "reset_confirmation=yes")
