"""The steps that replace the programs around Kubernetes, on real files."""

import io
import subprocess
import tarfile

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.packages.programs import runtime_version
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.shell import Shell
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.state import State
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.steps import programs
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.steps.host import Host

NAMES = ["containerd", "containerd-shim", "ctr"]


@pytest.fixture
def host(tmp_path, monkeypatch):
    def run_command(command, **_options):
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        return done.returncode, done.stdout, done.stderr

    monkeypatch.setattr(paths, "STATE_FOLDER", tmp_path)
    monkeypatch.setattr(paths, "STATE", tmp_path / "state.json")
    return Host(Shell(run_command), State())


def unpacked(host, tmp_path, says):
    script = f"#!/bin/sh\necho containerd github.com/containerd/containerd/v2 v{says} abc\n".encode()
    with tarfile.open(tmp_path / "archive", "w:gz") as tar:
        for name, mode in (("bin/containerd", 0o755), ("bin/ctr", 0o755), ("LICENSE", 0o644)):
            member = tarfile.TarInfo(name)
            member.mode, member.size = mode, len(script)
            tar.addfile(member, io.BytesIO(script))
    programs.unpack(host, str(tmp_path / "archive"), str(tmp_path / "new"), "containerd", "2.3.4", is_archive=True)
    return tmp_path / "new"


def held(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


@pytest.fixture
def theirs(tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("containerd", "containerd-shim", "other"):
        (tmp_path / "bin" / name).write_text("theirs")
    return tmp_path / "bin"


def test_somebody_elses_programs_are_replaced_and_come_back(host, tmp_path, theirs):
    new, before, copy = unpacked(host, tmp_path, "2.3.4"), held(theirs), str(tmp_path / "copy")
    programs.keep(host, str(theirs), NAMES, copy)

    programs.put(host, str(new), str(theirs), NAMES, overwrites=True, claims=True)
    assert (held(theirs), list(State.read().placed)) == ({**held(new), "other": "theirs"}, [str(theirs / "ctr")])

    programs.put(host, copy, str(theirs), NAMES, overwrites=True, claims=False)
    assert (held(theirs), State.read().placed) == (before, {})


def test_a_default_only_fills_in_what_is_missing(host, tmp_path, theirs):
    new, before = unpacked(host, tmp_path, "2.3.4"), held(theirs)
    programs.put(host, str(new), str(theirs), NAMES, overwrites=False, claims=True)
    assert held(theirs) == {**before, "ctr": held(new)["ctr"]}


def test_a_copy_that_is_gone_deletes_nothing(host, tmp_path, theirs):
    with pytest.raises(FileNotFoundError):
        programs.put(host, str(tmp_path / "gone"), str(theirs), NAMES, overwrites=True, claims=False)
    assert len(held(theirs)) == 3


def test_a_download_of_another_version_is_not_staged(host, tmp_path):
    with pytest.raises(Refusal, match=r"downloaded as 2\.3\.4 says that it is 2\.2\.0"):
        unpacked(host, tmp_path, "2.2.0")
    assert [path.name for path in tmp_path.iterdir()] == ["archive"]


@pytest.mark.parametrize(
    ("stdout", "stderr", "version"),
    [
        ("containerd github.com/containerd/containerd 1.7.24~ds1 1.7.24~ds1-6\n", "", "1.7.24"),
        ("runc version 1.1.5+ds1\nspec: 1.0.2-dev\n", "", "1.1.5"),
        ("crictl version v1.36.0\n", "", "1.36.0"),
        ("", "CNI bridge plugin v1.9.1\nCNI protocol versions supported: 0.1.0\n", "1.9.1"),
        ("", "CNI bridge plugin version unknown\nCNI protocol versions supported: 0.1.0\n", "None"),
    ],
)
def test_each_program_tells_its_version_in_its_own_way(stdout, stderr, version):
    assert str(runtime_version(Shell(lambda *_command, **_options: (0, stdout, stderr)), "sh")) == version


def test_kept_program_is_whole_only_if_it_runs_as_its_version(host, tmp_path):
    kept = unpacked(host, tmp_path, "2.3.4") / "containerd"
    for version in (None, "2.3.4"):
        programs.try_kept(host, "containerd", str(kept), version)
    with pytest.raises(Refusal, match=r"does not run as containerd 2\.3\.5"):
        programs.try_kept(host, "containerd", str(kept), "2.3.5")
    kept.write_bytes(b"\x7fELF")
    with pytest.raises(Refusal, match="does not run"):
        programs.try_kept(host, "containerd", str(kept), None)
    with pytest.raises(Refusal, match="is gone"):
        programs.try_kept(host, "runc", str(tmp_path / "runc"), None)
