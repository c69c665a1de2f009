import re

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.updates.findings import (
    search_lines,
    with_updates,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.updates.results import Result
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.updates.rounds import Progress, after_round
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.updates.settings import UpdateSettings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import layout
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.jobs import problems_of_another_job

from tests.unit.plugin_utils.windows.host import Host, join
from tests.unit.plugin_utils.windows.world import cluster, pin

TITLE = "2024-07 Cumulative Update for Microsoft server operating system, version 21H2 (KB5040437)"
BUSY = {"failed": True, "msg": "Installing updates - Operation tried to (WU_E_INSTALL_NOT_ALLOWED 0x80240016)"}


def result(*names, raw=(), **fields):
    updates = {name: {"id": name, "title": f"Update {name}", "kb": [], **fields} for name in names}
    return Result.from_task({"updates": updates, **dict(raw)})


def installed(*names, restart=True):
    return result(*names, installed=True, raw={"reboot_required": restart})


def broken(name, restart=False):
    raw = {"failed": True, "msg": "Failed to install all updates", "reboot_required": restart}
    return result(name, raw=raw, failure_hresult_code=2147942402)


def rounds(*results, most=5):
    progress = Progress()
    for found in results:
        assert not (progress.done or progress.failure)
        progress = after_round(progress, found, most)
    return progress


def host(build=20348):
    return {"joined": True, "build": build, "snapshot": {"facts": {"system": {"build": build, "revision": 2582}}}}


def rejects(written):
    settings = read_settings(UpdateSettings, {"kube_windows_update_reject_list": written})
    return any(re.search(entry, f"{TITLE}KB5040437", re.I) for entry in settings.kube_windows_update_reject_list)


@pytest.mark.parametrize(
    "written",
    ["KB5040437", "kb1234567, KB5040437", 5040437, [5040437], "[KB5040437, KB1]", TITLE, [TITLE], r"\d{3,4}-07 Cum"],
)
def test_update_is_matched_as_people_name_it(written):
    assert rejects(written)


@pytest.mark.parametrize("written", ["KB504043", [], "", "Other update, version 21H2", "C++ (x64"])
def test_update_is_not_matched_by_a_piece_of_another_name(written):
    assert not rejects(written)


@pytest.mark.parametrize(
    ("name", "value"), [("categories", []), ("server", "wsus"), ("rounds", 0), ("reject_list", "KB5040437, Preview")]
)
def test_value_that_would_choose_the_wrong_updates_is_refused(name, value):
    with pytest.raises(Refusal, match=f"kube_windows_update_{name} "):
        read_settings(UpdateSettings, {f"kube_windows_update_{name}": value})


def test_only_a_host_with_an_update_or_a_pending_restart_needs_a_turn():
    left_out = {"filtered_updates": {"p": {"id": "p", "title": "Preview", "kb": ["7"], "filtered_reasons": ["hidden"]}}}
    hosts = {
        "a": with_updates(host(), result("x")),
        "b": with_updates(host(), result("x")),
        "c": with_updates(host(), result(raw={"reboot_required": True})),
        "d": with_updates(host(26100), result(raw=left_out)),
    }
    assert [name for name in hosts if hosts[name]["steps"]] == ["a", "b", "c"]
    assert search_lines(hosts) == [
        *("a, b: Windows 20348.2582", "  Update x", "c: Windows 20348.2582", "  a restart is pending"),
        *("d: Windows 26100.2582", "  nothing to install", "  left out: Preview KB7 (hidden on the host)"),
    ]


def test_same_update_is_new_on_each_build():
    first, second = (with_updates(host(build), result("x"))["novelties"] for build in (17763, 20348))
    assert first
    assert set(first).isdisjoint(second)


def test_host_is_done_only_when_a_search_finds_nothing():
    assert rounds(installed("a", restart=False)) == Progress(1, {"a": "Update a"})
    assert rounds(installed("a")).restart
    assert rounds(installed("a"), installed("b"), result(), most=2).done


def test_pending_restart_is_made_and_is_no_failure():
    refused = result("a", raw={"failed": True, "msg": "A reboot is required", "reboot_required": True})
    assert rounds(refused) == Progress(1, restart=True)


def test_failed_update_is_named_with_its_code_once_a_restart_has_not_helped():
    failure = rounds(broken("a", restart=True), broken("a")).failure
    assert "Update a: 0x80070002" in failure
    assert "kube_windows_update_reject_list" in failure


def test_update_that_windows_rolls_back_ends_the_rounds_after_a_last_restart():
    progress = rounds(installed("a"), installed("a"))
    assert progress.restart
    assert "Update a is offered again" in progress.failure


def test_lost_connection_is_waited_for_but_not_for_ever():
    lost = result(raw={"unreachable": True, "msg": "connection reset"})
    assert rounds(lost) == Progress(1, reconnect=True)
    assert "not done after 2 rounds" in rounds(lost, lost, lost, most=2).failure


def test_busy_updater_is_told_from_a_pending_restart():
    assert result(raw=BUSY).is_busy
    assert not result(raw={**BUSY, "reboot_required": True}).is_busy
    assert "did not end within" in rounds(result(raw=BUSY)).failure


def test_node_of_another_cluster_or_in_the_middle_of_an_upgrade_is_refused():
    node = join(Host(), cluster())
    assert list(problems_of_another_job(node.situation(cluster()), "patch")) == []
    assert "another cluster" in next(
        problems_of_another_job(node.situation(cluster(ca_hashes=[pin("other")])), "patch")
    )
    node.files[layout.SWITCHING] = ""
    assert "upgrade-cluster.yml" in next(problems_of_another_job(node.situation(cluster()), "patch"))
