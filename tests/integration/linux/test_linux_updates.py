"""patch-linux.yml's work on a host, with the real apt and dnf below Ansible's modules, and with no cluster."""

from __future__ import annotations

import json
import re

import pytest

from tests.integration.throwaway import dnf_root, report_of
from tests.integration.updates_host import LONG
from tests.lab.setup import debian, parts

pytestmark = pytest.mark.slow
STAYING = ("kubelet", "kubeadm", "vendor-runtime", "needs-runtime", "needs-runc", "usurper", "held", "rejected")


def apt_root():
    with parts.locked():
        debian.ensure()
    return debian.ROOTFS


@pytest.fixture(scope="module", params=["apt", "dnf"])
def report(request, tmp_path_factory):
    folder, root = tmp_path_factory.mktemp(request.param), {"apt": apt_root, "dnf": dnf_root}[request.param]()
    found = report_of(folder, root, "tests.integration.updates_host", request.param)
    (folder / "report.json").write_text(json.dumps(found, indent=1))
    return found


def test_check_mode_shows_the_updates_and_writes_nothing(report):
    run = report["check"]
    assert run["code"] == 0, run["output"]
    assert all(f"{name} 2" in run["output"].partition("left out")[0] for name in ("plain", "kernel-two", LONG))
    assert "(Kubernetes and the runtime stay at their versions)" in run["output"].partition("out: vendor-runtime")[2]
    assert "(in kube_linux_update_reject_list)" in run["output"]
    assert report["written_by_check"] == []


def test_updates_are_installed_and_the_runtime_stays_under_any_name_also_as_a_dependency(report):
    run = report["patched"]
    assert run["code"] == 0, run["output"]
    assert {run["versions"][name] for name in ("plain", "kernel-meta", "kernel-two", LONG)} == {"2"}
    assert {name: run["versions"][name] for name in STAYING} == dict.fromkeys(STAYING, "1")
    assert "runc" not in run["versions"]


def test_update_that_came_after_the_plan_waits_for_the_next_run(report):
    assert "left for the next run: late 3" in report["patched"]["output"]
    assert (report["patched"]["versions"]["late"], report["mended"]["versions"]["late"]) == ("1", "3")


def test_holds_are_the_operators_whatever_happens_and_the_proxys_password_is_not_shown(report):
    for name in ("patched", "mended", "failed"):
        assert report[name]["holds"] == report["before"]["holds"]
        assert "s3cr3t" not in report[name]["output"]


@pytest.mark.parametrize("report", ["apt"], indirect=True)
def test_apt_keeps_edited_settings_holds_needrestart_back_and_gets_its_bindings(report):
    run = report["patched"]
    assert (run["conffile"], run["needrestart"]) == ("edited\n", "1\n")
    assert "python3-apt" in set(run["versions"]) - set(report["before"]["versions"])


def test_killed_installation_is_finished_once_the_lock_is_free(report):
    run = report["mended"]
    assert report["interrupted"]["broken"]
    assert "finish an interrupted installation" in run["output"]
    assert (run["code"], run["broken"], run["versions"]["plain"]) == (0, "", "3"), run["output"]


@pytest.mark.parametrize("attempt", ["failed", "failed_again"])
def test_failed_installation_names_its_package(report, attempt):
    assert report[attempt]["code"] != 0
    assert re.search(
        "plain: half installed.*no room for it|plain 4-1 could not be installed", report[attempt]["output"]
    )
