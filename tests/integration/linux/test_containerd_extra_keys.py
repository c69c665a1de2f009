"""The host's own containerd reads containerd_extra_config before the file is used. It would only log an unknown key."""

import re
import subprocess

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.packages.programs import runtime_version
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.shell import Shell
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.programs.containerd import trial as linux_trial
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows import jobs
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.plans import switch

from tests.integration.linux.test_containerd_files import EXTRAS
from tests.lab import containerd_parser
from tests.lab.setup import debian
from tests.linux_steps import carry_out
from tests.unit.plugin_utils.windows.host import Host, join, preparation
from tests.unit.plugin_utils.windows.world import cluster, cluster_with_node

OLD, IMAGES = "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.images"
LOGIN = {"registry": {"configs": {"a.example": {"auth": {"pasword": "s3cret"}}}}}
CASES = [
    *((extra, "") for name, (extra, first) in EXTRAS.items() if name not in ("none", "layout-4")),
    ({"imports": ["conf.d/later.toml"]}, ""),
    ({"oom_scor": 1, "oom_score": 1}, "oom_scor"),
    ({"plugins": {OLD: {"containerd": {"snapshoter": "native"}}}}, "containerd snapshoter"),
    ({"plugins": {IMAGES: LOGIN}}, "registry configs a.example auth pasword"),
]


@pytest.fixture
def shell(monkeypatch):
    def run_command(command, **_options):
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout, done.stderr

    monkeypatch.setenv("PATH", str(debian.ensure_containerd(2).parent), prepend=":")
    return Shell(run_command)


def try_extra_config(shell, extra):
    return carry_out(shell, linux_trial(runtime_version(shell, "containerd"), extra)).error


def ignored_on_windows(host, plan):
    """Carries out the plan as far as its trial, for which the Linux build of containerd stands in."""
    (trial,) = (step for step in plan.steps if "config dump" in step.arguments.get("arguments", ""))
    host.carry_out(plan, killed_after=plan.steps.index(trial))
    text = host.files[trial.arguments["arguments"].split()[1]]
    dump = containerd_parser.dump(debian.ensure_containerd(2), text.encode())
    assert dump.returncode == 0
    return ", ".join(re.findall(trial.arguments["must_not_say"], dump.stderr))


@pytest.mark.parametrize(("extra", "ignored"), CASES)
def test_linux_host_is_refused_a_key_that_its_containerd_would_ignore(shell, extra, ignored):
    if not ignored:
        assert try_extra_config(shell, extra) is None
        return
    with pytest.raises(Refusal, match=f"does not know: {ignored}[.] ") as refusal:
        try_extra_config(shell, extra)
    assert "s3cret" not in str(refusal.value)


def test_linux_host_is_refused_a_value_that_its_containerd_cannot_read(shell):
    with pytest.raises(Refusal, match=r"(?s)cannot read containerd_extra_config.*OOMScore"):
        try_extra_config(shell, {"oom_score": "low"})


@pytest.mark.parametrize(("extra", "ignored"), CASES)
def test_new_windows_host_tries_the_keys_before_it_gets_a_feature(extra, ignored):
    host = Host()
    assert ignored_on_windows(host, preparation(host, cluster(), containerd_extra_config=extra)) == ignored
    assert host.features == Host().features


def test_windows_node_tries_new_keys_before_its_drain():
    host = join(Host(), cluster())
    situation = host.situation(cluster_with_node(), containerd_extra_config={"oom_scor": 1})
    assert ignored_on_windows(host, switch.stage(situation, jobs.wanted_for_upgrade(situation), [])) == "oom_scor"


def test_windows_node_whose_file_stays_is_not_asked_again():
    host = join(Host(), cluster(), containerd_extra_config={"oom_score": 1})
    assert not preparation(host, cluster_with_node(), containerd_extra_config={"oom_score": 1})
