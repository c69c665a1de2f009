"""The crictl that a host gets has to carry out the commands that a join gives it."""

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import layout
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.programs import containerd

from tests.lab.windows.programs import artifacts
from tests.lab.windows.programs.containerd import crictl, pipe
from tests.lab.windows.programs.program import Program
from tests.unit.plugin_utils.windows.host import wanted
from tests.unit.plugin_utils.windows.world import cluster

RUNTIME = {
    "version": "2.3.4",
    "snapshot": {"network_problem": None},
    "config": {"root": "", "address": "", "bin_dirs": [layout.CNI_PROGRAMS], "conf_dir": layout.CNI_CONFIG},
}


@pytest.mark.parametrize("kubernetes", ["1.31.4", "1.32.3", "1.33.4", "1.34.3"])
def test_default_crictl_can_show_containerds_settings(kubernetes, monkeypatch, capsys):
    monkeypatch.setattr(pipe, "call", lambda endpoint, operation: RUNTIME[operation])
    versions = wanted(cluster(kubernetes)).release.versions
    version, check = str(versions["crictl"]).removeprefix("v"), containerd.check_cni_folders(versions).arguments
    assert version in artifacts.CRICTL_VERSIONS
    crictl.main(Program("crictl", version, check["path"], check["arguments"].split()))
    printed = capsys.readouterr().out
    assert [text in printed for text in check["must_print"]] == [True, True]


def test_crictl_that_cannot_is_refused_before_anything_changes():
    with pytest.raises(Refusal, match=r"crictl_version is 1\.31\.0.*Set it to 1\.31\.1"):
        wanted(crictl_version="1.31.0")
