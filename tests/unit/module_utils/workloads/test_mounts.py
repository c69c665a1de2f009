import pytest

from tests.manifests import windows_spec
from tests.unit.module_utils.workloads.test_check import FIRST, HOST_PROCESS, found, message

PATH = f"{FIRST}.volumeMounts[0].mountPath"
PIPE = r"\\.\pipe\agent"


def mounting(*paths, source=None, **spec):
    mounts = [{"name": "data", "mountPath": path} for path in paths]
    volume = {"name": "data", **({"hostPath": {"path": source}} if source else {"emptyDir": {}})}
    return windows_spec(container={"volumeMounts": mounts}, volumes=[volume], **spec)


@pytest.mark.parametrize(
    "path",
    [
        *(r"D:\data\logs", "d:/data", "Z:data", "C:data"),
        *("C:", "c:\\", "/", ".", r"C:\data\..", "/./"),
        *("/c:/data", "/data:ro", r"C:\logs\*", r"\\?\C:\data", 'C:\\"data"', "C:\new", "1:"),
        *(r"C:\data\nul", "/aux/logs", "/" + "a" * 256),
    ],
)
def test_path_that_windows_cannot_create_fails(path):
    assert found(mounting(path)) == {PATH: "fails"}


@pytest.mark.parametrize(
    "path",
    ["D:", "z:", "D:\\", r"C:\data\logs", "c:/data/", "/data", "data", r"C:\Program Files (x86)\a.b", "/console"],
)
def test_folder_on_drive_c_or_another_drive_as_a_whole_is_no_finding(path):
    assert found(mounting(path)) == {}


def test_finding_for_a_folder_on_another_drive_offers_both_ways_out():
    assert message(mounting(r"D:\data\logs")).endswith(r"Mount it as D:, or at C:\data\logs.")


def test_host_process_container_has_the_drives_of_its_host():
    assert found(mounting(r"D:\data\logs", **HOST_PROCESS)) == {}
    assert found(mounting(r"D:\data\*", **HOST_PROCESS)) == {PATH: "fails"}


def test_termination_log_is_a_mount_too():
    assert found(windows_spec(container={"terminationMessagePath": "/dev/termination-log"})) == {}
    spec = windows_spec(container={"terminationMessagePath": r"D:\last-words"})
    assert found(spec) == {f"{FIRST}.terminationMessagePath": "fails"}


def test_pipe_reaches_a_container_only_as_a_pipe():
    assert found(mounting(PIPE, source=PIPE)) == {}
    assert found(mounting(r"C:\agent", source=PIPE)) == {PATH: "ignored"}
    assert found(mounting(PIPE, source=r"C:\agent")) == {PATH: "ignored"}


def test_two_spellings_of_one_folder_cannot_both_be_mounted():
    assert found(mounting(r"C:\Data", "/data/")) == {f"{FIRST}.volumeMounts[1].mountPath": "ignored"}
    assert found(mounting(r"C:\data", "/data/inner", "D:")) == {}
