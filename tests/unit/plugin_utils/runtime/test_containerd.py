"""A config.toml has one layout, on both systems, or the host is refused."""

import tomllib
from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import Files
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.state import State
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.releases import DEFAULT_CONTAINERD
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.plans.reset import reset
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs.containerd import (
    document as linux_config,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.settings import LinuxSettings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import LinuxHost, Situation
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.registries import Registries
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.toml import to_toml
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import layout

from tests.linux_steps import carry_out
from tests.unit.plugin_utils.linux import test_situation as linux
from tests.unit.plugin_utils.windows.host import wanted

OLD, IMAGES, RUNTIME = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.images", "io.containerd.cri.v1.runtime"
OLD_KEY, NEW_KEY = ({name: {"max_container_log_line_size": 1}} for name in (OLD, RUNTIME))
MIRRORS = [{"prefix": "quay.io", "mirrors": [{"host": "m.example"}]}]


def on_windows(**variables):
    return wanted(**variables).files[layout.CONTAINERD_CONFIG]


def on_linux(facts=linux.BARE, **variables):
    settings, registries = read_settings(LinuxSettings, variables), read_settings(Registries, variables)
    if refused := linux.problems(
        facts, linux.NOBODY, replace(linux.site(), settings=settings, registries=registries), "join"
    ):
        raise Refusal(refused)
    registry = registries.registry_table("/etc/containerd/certs.d")
    version = settings.containerd_version or DEFAULT_CONTAINERD
    return to_toml(linux_config(version, "pause", True, settings.containerd_extra_config, registry))


@pytest.mark.parametrize("written", [on_windows, on_linux])
@pytest.mark.parametrize(
    ("extra", "version", "tables"),
    [
        ({"version": 2}, 2, {OLD}),
        ({"version": "2"}, 2, {OLD}),
        ({"plugins": OLD_KEY}, 2, {OLD}),
        ({"plugins": NEW_KEY}, 3, {IMAGES, RUNTIME}),
        ({"version": 4, "plugins": NEW_KEY}, 4, {IMAGES, RUNTIME}),
        ({"plugins": {OLD: {"stream_idle_timeout": "1h"}}}, 3, {IMAGES, RUNTIME, OLD}),
    ],
)
def test_file_has_the_layout_of_the_extra_settings(written, extra, version, tables):
    config = tomllib.loads(written(containerd_extra_config=extra))
    assert (config["version"], set(config["plugins"])) == (version, tables)


@pytest.mark.parametrize("written", [on_windows, on_linux])
@pytest.mark.parametrize(
    ("extra", "cause"),
    [
        ({"version": 2, "plugins": NEW_KEY}, f"mixes .*{RUNTIME}"),
        ({"version": 3, "plugins": OLD_KEY}, "mixes .*max_container_log_line_size"),
        ({"plugins": OLD_KEY | NEW_KEY}, "mixes"),
        ({"version": 1}, "version"),
        ({"version": "new"}, "version"),
        ({"plugins": ["cri"]}, "plugins"),
        ({"plugins": {"cri": {"sandbox_image": "pause"}}}, f"cri.*{OLD}"),
        ({"plugins": {IMAGES: {"registry": {"mirrors": {"quay.io": {}}}}}}, "containerd_registries_mirrors"),
    ],
)
def test_extra_settings_that_containerd_would_ignore_or_reject_are_refused(written, extra, cause):
    with pytest.raises(Refusal, match=f"containerd_extra_config .*{cause}"):
        written(containerd_extra_config=extra, containerd_registries_mirrors=MIRRORS)


def test_linux_host_is_judged_by_the_containerd_that_somebody_else_installed():
    with pytest.raises(Refusal, match=r"containerd 1\.7\.24 cannot read"):
        on_linux(
            replace(linux.BARE, foreign_containerd=Version(1, 7, 24)), containerd_extra_config={"plugins": NEW_KEY}
        )


@pytest.mark.parametrize("written", [on_windows, on_linux])
@pytest.mark.parametrize("name", ["io.containerd.cri.v1.image", f"{OLD}.containerd"])
def test_misspelled_cri_plugin_is_refused_since_containerd_would_say_nothing(written, name):
    with pytest.raises(Refusal, match=f"has the plugin {name}, which containerd ignores"):
        written(containerd_extra_config={"plugins": {name: {"snapshotter": "native"}}})


@pytest.mark.parametrize(("archives", "left"), [({"containerd": "a"}, 1), ({}, 3)])
def test_linux_reset_deletes_the_moved_data_of_our_containerd_only(tmp_path, archives, left):
    texts = {str(paths.CONTAINERD_CONFIG): on_linux(containerd_extra_config={"root": str(tmp_path / "data")})}
    facts = replace(linux.BARE, building="joining", files=Files(State(archives=archives), texts))
    for name in ("theirs", "tmpmounts", "io.containerd.content.v1.content"):
        (tmp_path / "data" / name).mkdir(parents=True)

    plan = reset(Situation(facts, linux.site(), LinuxHost("web-1")))
    carry_out(None, *(step for step in plan.steps if step.arguments.get("folder") == str(tmp_path / "data")))

    assert (tmp_path / "data/theirs").exists()
    assert len(list((tmp_path / "data").iterdir())) == left
