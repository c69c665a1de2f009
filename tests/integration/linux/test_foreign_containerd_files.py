"""The real containerd writes the stock files, and says whether a pasted line keeps what was edited."""

import re
import subprocess
import tomllib

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs.containerd import (
    document as linux_config,
)
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.own_settings.containerd_file import plain_values
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.toml import to_toml

from tests.lab.setup import debian
from tests.unit.plugin_utils.own_settings.refusals import linux_refusal, linux_site, to_keep

VERSIONS = {1: Version(1, 7, 24), 2: Version(2, 1, 9)}


def printed(major, *arguments):
    return subprocess.run(
        [debian.ensure_containerd(major), *arguments], capture_output=True, text=True, check=True
    ).stdout


@pytest.mark.parametrize(("writer", "installed"), [(1, 1), (1, 2), (2, 2), (1, None), (2, None)])
def test_stock_file_needs_no_setting_whichever_containerd_wrote_it(writer, installed):
    defaults = printed(installed, "config", "default") if installed else ""
    packaged = debian.ensure_containerd(writer).parents[2] / "etc/containerd/config.toml"
    assert linux_refusal(printed(writer, "config", "default"), defaults) == ""
    assert linux_refusal(packaged.read_text(), defaults) == ""


@pytest.mark.parametrize(("writer", "installed", "extra"), [(1, 1, {}), (1, 2, {}), (1, 2, {"version": 3}), (2, 2, {})])
def test_containerd_reads_the_same_from_our_file_once_the_line_is_pasted(writer, installed, extra, tmp_path):
    plugin = "io.containerd.grpc.v1.cri" if writer == 1 else "io.containerd.cri.v1.runtime"
    theirs = printed(writer, "config", "default")
    for key, value in {"snapshotter": "'native'", "default_runtime_name": "'nvidia'", "oom_score": "-9"}.items():
        theirs = re.sub(rf"{key} = \S+", f"{key} = {value}", theirs, count=1)
    theirs = theirs.replace("mutation_threshold = 100", "mutation_threshold = 7")
    theirs += f"[plugins.'{plugin}'.containerd.runtimes.nvidia]\nruntime_type = 'io.containerd.runc.v2'\n"
    theirs += "options.BinaryName = '/usr/bin/nvidia-container-runtime'\n"

    refusal = linux_refusal(theirs, printed(installed, "config", "default"), containerd_extra_config=extra)
    site = linux_site(containerd_extra_config=extra | to_keep(refusal)["containerd_extra_config"])
    ours = to_toml(linux_config(VERSIONS[installed], "pause", True, site.settings.containerd_extra_config, {}))
    (tmp_path / "config.toml").write_text(ours)

    read = plain_values(tomllib.loads(printed(installed, "--config", tmp_path / "config.toml", "config", "dump")))
    wanted = {
        "cri.snapshotter": "native",
        "cri.default_runtime_name": "nvidia",
        "cri.runtimes.nvidia.options.BinaryName": "/usr/bin/nvidia-container-runtime",
        "cri.runtimes.runc.options.SystemdCgroup": True,
        "oom_score": -9,
        "scheduler.mutation_threshold": 7,
    }
    assert {name: read.get(tuple(name.split("."))) for name in wanted} == wanted
