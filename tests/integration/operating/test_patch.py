"""patch-windows.yml on a joined fleet. The host's half of win_updates is the lab's stand-in."""

import json
import time
from datetime import datetime

import pytest

from tests.integration.sites import copy_stock_windows_collection
from tests.integration.upgrading import Background, claims, cordoned, marked, task_file
from tests.lab import network
from tests.lab.api import eventually
from tests.lab.layout import LabFolder

PLAYBOOK = "patch-windows.yml"
# For the tests that are not about the probe.
UNPROBED = (PLAYBOOK, "-e", "kube_probe_gate=false")
UPDATE, FOLLOW_UP = "KB9000001", "KB9000002"
STATE = """
import json
from tests.lab.windows.system import events, machine, registry, store
print(json.dumps({
    "installed": store.read(machine.UPDATES).get("installed", []),
    "downloaded": store.read(machine.UPDATES).get("downloaded", []),
    "pending": registry.read(registry.REBOOT_PENDING) is not None,
    "boots": [event["TimeCreated"] for event in events.read("System") if event["Id"] == 6005],
    "installations": sum(event["Id"] == 43 for event in events.read("System")),
}))
"""


def state(lab, host):
    return json.loads(lab.exec(host, "python3", "-c", STATE))


def left_over(lab):
    return cordoned(lab), marked(lab), sorted(claims(lab))


@pytest.fixture(autouse=True)
def in_service(lab):
    yield
    if any(left_over(lab)):
        for host in lab.hosts("win"):
            lab.fault(host, "clear")
        lab.playbook(*UNPROBED).succeeded()


@pytest.mark.slow
def test_host_with_updates_is_patched_in_rounds_and_the_other_is_left_alone(lab, fault, tmp_path):
    fault("win-1", "updates-in-rounds")
    before = {host: state(lab, host) for host in lab.hosts("win")}
    drained, lease = tmp_path / "drained", tmp_path / "lease"
    note_host = ["sh", "-c", 'echo {{ inventory_hostname }} >> "$0"', str(drained)]
    note_lease = [
        "sh",
        "-c",
        '"$1" get lease -n kube-node-lease win-1 -o json > "$0"',
        str(lease),
        f"{lab.path}/kubectl",
    ]
    hooks = {"kube_before_drain_tasks": note_host, "kube_after_uncordon_tasks": note_lease}
    hooks = {name: str(task_file(tmp_path, command)) for name, command in hooks.items()}

    play = lab.playbook(PLAYBOOK, "-e", json.dumps(hooks)).succeeded()

    after = state(lab, "win-1")
    assert (after["installed"], after["pending"]) == ([UPDATE, FOLLOW_UP], False)
    assert len(after["boots"]) == len(before["win-1"]["boots"]) + 2
    assert play.says("Windows 20348.2762 -> 20348.2862")
    assert datetime.fromisoformat(json.loads(lease.read_text())["spec"]["renewTime"]).timestamp() > after["boots"][0]
    assert drained.read_text().split() == ["win-1"]
    assert state(lab, "win-2") == before["win-2"]
    assert left_over(lab) == ([], [], [])
    assert lab.playbook(PLAYBOOK).succeeded().changed == set()


@pytest.fixture
def home_with_stock_collection(tmp_path):
    """As after the README's `ansible-galaxy collection install`. The lab's stand-in must still be found first."""
    copy_stock_windows_collection(tmp_path)
    return {"HOME": str(tmp_path)}


def test_check_mode_lists_updates_and_waves_and_changes_nothing(lab, fault, home_with_stock_collection):
    fault("win-2", "updates")
    before = state(lab, "win-2")
    play = lab.playbook(PLAYBOOK, "--check", env=home_with_stock_collection).succeeded()
    for line in ("win-1: Windows 20348.2762", "nothing to install", f"({UPDATE})", "Wave 1 (windows, canary)"):
        assert play.says(line)
    assert play.says("left out: Preview")
    assert not play.says("Wave 2")
    assert (state(lab, "win-2"), left_over(lab)) == (before, ([], [], []))


@pytest.mark.slow
def test_update_that_breaks_pod_traffic_reaches_one_node_which_blocks_later_runs(lab, fault):
    for host in lab.hosts("win"):
        fault(host, "update-breaks-pod-traffic")
    quick = ("-e", "kube_max_unavailable=2 kube_gate_timeout=40s")
    play = lab.playbook(PLAYBOOK, *quick)
    assert play.code
    assert play.says("failed the probe")
    assert left_over(lab) == (["win-1"], ["win-1"], [])
    assert (state(lab, "win-2")["downloaded"], state(lab, "win-2")["installed"]) == ([UPDATE], [])

    later = lab.playbook(PLAYBOOK, *quick, "--limit", "win-2")
    assert later.code
    assert later.says("win-1 failed an earlier patching")

    lab.fault("win-1", "clear")  # As if the update were uninstalled.
    fault("win-1", "updates")
    lab.playbook(PLAYBOOK, "-e", f"kube_windows_update_reject_list={UPDATE}").succeeded()
    assert left_over(lab) == ([], [], [])
    assert [state(lab, host)["installed"] for host in lab.hosts("win")] == [[], []]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "cause"), [("update-fails", "0x80070643"), ("update-rolls-back", "rolls it back")])
def test_update_that_does_not_install_is_named_and_stops_the_run(lab, fault, name, cause):
    fault("win-1", name)
    fault("win-2", "updates")
    play = lab.playbook(*UNPROBED)
    verdict = play.unfolded.partition("win-1: its patching failed")[2]
    assert play.code
    assert UPDATE in verdict
    assert cause in verdict
    assert left_over(lab) == (["win-1"], ["win-1"], [])
    assert state(lab, "win-2")["installed"] == []


@pytest.mark.slow
def test_search_that_fails_stops_the_run_before_any_drain(lab, fault):
    fault("win-1", "updates")
    fault("win-2", "update-server-down")
    play = lab.playbook(PLAYBOOK)
    assert play.code
    assert play.says("WU_E_NO_CONNECTION")
    assert (state(lab, "win-1")["installed"], left_over(lab)) == ([], ([], [], []))


@pytest.mark.slow
def test_second_restart_is_waited_for(lab, fault):
    fault("win-1", "update-restarts-twice")
    boots = len(state(lab, "win-1")["boots"])
    lab.playbook(*UNPROBED, "--limit", "win-1").succeeded()
    after = state(lab, "win-1")
    assert (after["installed"], after["pending"], len(after["boots"])) == ([UPDATE], False, boots + 2)
    assert left_over(lab) == ([], [], [])


@pytest.mark.slow
def test_claim_outlasts_a_long_update_but_not_a_killed_run_and_the_next_run_finishes_the_node(lab, fault):
    fault("win-1", "updates")
    fault("win-1", "update-hangs")
    before = state(lab, "win-1")
    arguments = (*UNPROBED, "--limit", "win-1", "-e", "kube_claim_timeout=30s")
    with Background(lab, *arguments) as run:
        eventually(lambda: state(lab, "win-1")["installations"] > before["installations"], 180)
        first = claims(lab)["win-1"]["expires"]
        eventually(lambda: claims(lab)["win-1"]["expires"] > first + 10)
        run.kill_parent()
        eventually(lambda: claims(lab)["win-1"]["expires"] < time.time())

        lab.exec("win-1", "rm", "/var/lib/windows/faults/update-hangs")
        eventually(lambda: state(lab, "win-1")["pending"])
        assert (cordoned(lab), state(lab, "win-1")["boots"]) == (["win-1"], before["boots"])

        assert lab.playbook(*arguments).succeeded().says("a restart is pending")
    after = state(lab, "win-1")
    assert (after["installed"], after["pending"], len(after["boots"])) == ([UPDATE], False, len(before["boots"]) + 1)
    assert left_over(lab) == ([], [], [])


@pytest.mark.slow
def test_connection_that_is_lost_during_an_update_is_waited_for_and_so_is_the_installer(lab, fault):
    fault("win-1", "updates")
    fault("win-1", "update-hangs")
    installations = state(lab, "win-1")["installations"]
    with Background(lab, *UNPROBED, "--limit", "win-1") as run:
        eventually(lambda: state(lab, "win-1")["installations"] > installations, 180)
        host = LabFolder(lab.path).host("win-1")
        network.set_reachable(host, False)
        eventually(lambda: "still at: Wait for the host to answer" in "".join(run.lines), 180)
        network.set_reachable(host, True)
        eventually(lambda: "not yet, at try" in "".join(run.lines), 120)
        lab.exec("win-1", "rm", "/var/lib/windows/faults/update-hangs")
        run.wait().succeeded()
    assert (state(lab, "win-1")["installed"], left_over(lab)) == ([UPDATE], ([], [], []))
