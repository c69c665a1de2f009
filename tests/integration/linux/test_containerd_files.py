"""The real containerd reads every config.toml that we write, for either system. A key that it ignores fails."""

import functools

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.releases import DEFAULT_CONTAINERD
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import layout

from tests.lab.containerd_parser import complaints
from tests.lab.setup import debian
from tests.lab.windows.programs.containerd import config
from tests.lab.windows.programs.program import ProgramError
from tests.unit.plugin_utils.runtime.test_containerd import on_linux, on_windows

NEW_CNI = "version = 3\n[plugins.'io.containerd.cri.v1.runtime'.cni]\n"
OLD_CNI = "version = 2\n[plugins.'io.containerd.grpc.v1.cri'.cni]\n"
OPTIONS = "version = 3\n[plugins.'io.containerd.cri.v1.runtime'.containerd.runtimes.a.options]\n"
LOGINS = [
    {"registry": "docker.io", "username": "me", "password": 'a "b" \\ \N{EURO SIGN}'},
    {"registry": "r.example:5000", "auth": "bWU6czNjcmV0"},
    {"registry": "192.0.2.9:5000", "identitytoken": "t"},
]
# The extra settings, and the first containerd that can have them.
EXTRAS = {
    "none": ({}, "1.7.0"),
    "top": ({"oom_score": -999, "root": "/data", "debug": {"level": "info"}}, "1.7.0"),
    "layout-2": ({"version": 2}, "1.7.0"),
    "old-key": ({"plugins": {"io.containerd.grpc.v1.cri": {"max_container_log_line_size": 1}}}, "1.7.0"),
    "streaming": ({"plugins": {"io.containerd.grpc.v1.cri": {"stream_idle_timeout": "1h"}}}, "1.7.0"),
    "new-key": ({"plugins": {"io.containerd.cri.v1.runtime": {"max_container_log_line_size": 1}}}, "2.0.0"),
    "layout-4": ({"version": 4}, "2.3.0"),
}
COMBINATIONS = [
    pytest.param(version, extra, id=f"{version}-{name}")
    for version in ("1.7.28", "2.2.2", str(DEFAULT_CONTAINERD))
    for name, (extra, first) in EXTRAS.items()
    if Version.parse(version) >= Version.parse(first)
]


@functools.cache
def parser_for(version):
    return debian.ensure_containerd(Version.parse(version).major)


def settings(content, version):
    found = config.defaults(version)
    encoded = content if isinstance(content, bytes) else content.encode()
    config.apply(found, config.parse(encoded, version, parser_for(version)))
    return found


@pytest.mark.parametrize(
    ("content", "version"),
    [
        (NEW_CNI + r"bin_dirs = ['C:\opt\cni\bin']", "2.3.4"),
        (NEW_CNI + r"bin_dir = 'C:\opt\cni\bin'", "2.2.7"),
        (OLD_CNI + r"bin_dir = 'C:\opt\cni\bin'", "2.3.4"),
        (OLD_CNI + r"bin_dir = 'C:\opt\cni\bin'", "1.7.28"),
    ],
)
def test_the_plugin_folder_is_read_in_each_form_and_the_rest_keeps_its_default(content, version):
    found = settings(content, version)
    assert (found.bin_dirs, found.conf_dir) == ([r"C:\opt\cni\bin"], r"C:\Program Files\containerd\cni\conf")


@pytest.mark.parametrize(
    ("content", "version", "complaint"),
    [
        ("version = 3", "1.7.28", "the max version is `2`"),
        ("version = 4", "2.2.7", "equal to or less than `3`"),
        ("version = 3".encode("utf-8-sig"), "2.3.4", "failed to unmarshal"),
        ("version = 3".encode("utf-16"), "2.3.4", "failed to unmarshal"),
        (NEW_CNI + r'conf_dir = "C:\etc\cni"', "2.3.4", "failed to unmarshal"),
        (NEW_CNI + "bin_dir = 'a'\nbin_dirs = ['b']", "2.3.4", "cannot be set at the same time"),
        (NEW_CNI + "bin_dirs = 'a'", "2.3.4", "cannot decode"),
        (NEW_CNI + "config_dir = 'a'", "2.3.4", "unknown key.*config_dir"),
        (OLD_CNI + "bin_dirs = ['a']", "1.7.28", "unknown key.*bin_dirs"),
        (OLD_CNI + "config_dir = 'a'", "2.3.4", "unknown key.*config_dir"),
        ("version = 2\nsandbox_image = 'a'", "1.7.28", "unknown key.*sandbox_image"),
        ("version = 4\nsandbox_image = 'a'", "2.3.4", "unknown key.*sandbox_image"),
        ("version = 3\n[plugins.'io.containerd.cri.v1.image']", "2.3.4", "unknown key.*image"),
        ("version = 2\n[plugins.'io.containerd.cri.v1.images']", "1.7.28", "unknown key.*images"),
        ("version = 2\n[timeouts.'[::1]']", "1.7.28", "table key cannot contain"),
        (OPTIONS + "Isolation = 1", "2.3.4", "unknown key.*Isolation"),
        (OPTIONS + "ScrubLogs = true", "2.2.2", "invalid runtime sandbox platform"),
        (OLD_CNI.replace("= 2", "= 3"), "2.3.4", "unknown key.*cni"),
    ],
)
def test_a_configuration_that_would_not_take_effect_is_refused(content, version, complaint):
    with pytest.raises(ProgramError, match=complaint):
        settings(content, version)


@pytest.mark.parametrize(("version", "extra"), COMBINATIONS)
@pytest.mark.parametrize("logins", [[], LOGINS], ids=["anonymous", "logins"])
@pytest.mark.parametrize("hyperv", [False, True], ids=["process", "hyperv"])
def test_containerd_uses_every_key_of_a_windows_file(version, extra, logins, hyperv):
    variables = {"containerd_extra_config": extra, "containerd_registry_auth": logins, "kube_windows_hyperv": hyperv}
    found = settings(on_windows(containerd_version=version, **variables), version)
    assert (found.bin_dirs, found.conf_dir) == ([layout.CNI_PROGRAMS], layout.CNI_CONFIG)
    assert (found.registry["config_path"], len(found.registry.get("configs", ()))) == (layout.REGISTRIES, len(logins))


@pytest.mark.parametrize(("version", "extra"), COMBINATIONS)
@pytest.mark.parametrize("logins", [[], LOGINS], ids=["anonymous", "logins"])
def test_containerd_uses_every_key_of_a_linux_file(version, extra, logins):
    text = on_linux(containerd_version=version, containerd_extra_config=extra, containerd_registry_auth=logins)
    assert complaints(parser_for(version), text.encode()) == []
