from types import SimpleNamespace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.downloads import Mirrors
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.bundle.folder import Bundle, path_in_bundle
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.executor.steps import Batch
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import steps
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.action import LinuxAction
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.bundle import checked_here, from_bundle
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans import fetch

from tests.unit.plugin_utils.linux.test_situation import V

HELD, LACKING = (Mirrors().kubernetes(V(version), "linux", "amd64", "kubeadm") for version in ("1.34.3", "1.33.4"))
BUNDLE = Bundle("/kit", "1.34.3", {path_in_bundle(HELD): "00", "dl.k8s.io/unneeded": "11"})


def test_only_the_files_that_the_plan_needs_are_brought():
    plan, files = from_bundle(Batch([fetch.file(HELD, "/opt/kubeadm")]), BUNDLE, "/brought")

    (download,), (path,) = (step.arguments["download"] for step in plan.steps), files
    assert (download["url"], download["sha256"]) == (f"file://{path}", "00")


def test_a_file_that_the_bundle_lacks_is_refused_unless_the_step_may_fail_and_no_mirror_is_asked():
    step = fetch.file(LACKING, "/opt/kubeadm")
    with pytest.raises(Refusal, match=r"has no dl\.k8s\.io/release/v1\.33\.4"):
        checked_here(fetch.probes(Batch([step])), BUNDLE)

    plan, files = from_bundle(Batch([steps.tolerated(step)]), BUNDLE, "/brought")

    assert (files, "https:" in str(plan)) == ({}, False)


@pytest.mark.parametrize("earlier", [None, "/earlier/"])
def test_no_folder_of_the_task_stays_on_the_host(earlier):
    folders = {earlier.rstrip("/")} if earlier else set()
    action = SimpleNamespace(
        site=SimpleNamespace(bundle=BUNDLE),
        _connection=SimpleNamespace(_shell=SimpleNamespace(tmpdir=earlier)),
        _make_tmp_path=lambda: folders.add("/new") or "/new/",
        _remove_tmp_path=lambda folder, **_options: folders.remove(folder),
    )

    with LinuxAction._supplied(action, Batch([steps.tolerated(fetch.file(LACKING, "/opt/kubeadm"))])):
        assert folders

    assert not folders
