"""CSI proxy from its arrival on a node in service to a reset, and the task that bounds the logs. Keep the order."""

import json
import time

import pytest

from tests.integration.linux_hosts import sh, variables
from tests.integration.upgrading import Background, cordoned
from tests.integration.windows_hosts import belongings, programs, state
from tests.lab.api import eventually

pytestmark = pytest.mark.slow
LAB = ("--linux", "0", "--windows", "1")
HOST, TASK = "win-1", "mixedfleet-rotate-logs"
ON = variables(kube_windows_csi_proxy=True)
PROGRAM = r"C:\k\versions\csi-proxy-v1.1.3\csi-proxy.exe"
MB = 10**6


@pytest.fixture(scope="module")
def bare(lab):
    return belongings(lab, HOST)


@pytest.fixture(scope="module")
def run(lab, bare, tmp_path_factory):
    """The host has joined with default settings, and each run's output is kept."""
    logs = tmp_path_factory.mktemp("runs")

    def playbook(name, *arguments):
        play = lab.playbook(name, *arguments)
        (logs / f"{len(list(logs.iterdir())):02}-{name}.log").write_text(play.output)
        return play

    playbook("join-windows.yml").succeeded()
    return playbook


def services(lab):
    return state(lab, HOST)["services"]


def node_processes(lab):
    return [service["pid"] for name, service in services(lab).items() if name in ("containerd", "kubelet")]


def sizes(lab, folder):
    lines = sh(lab, HOST, f"find /c/var/log/{folder} -type f -printf '%f %s\\n'").splitlines()
    return {name: int(size) for name, size in map(str.split, lines)}


@pytest.mark.usefixtures("run")
def test_logs_are_cut_down_to_their_bound_and_nothing_restarts(lab):
    before = node_processes(lab)
    old = [f"-2020010{day}-000000.log" for day in range(1, 7)]
    for name in ("kubelet", "containerd"):
        touches = (f"touch -d {end[1:9]} {name}{end}" for end in old)
        sh(lab, HOST, f"cd /c/var/log/{name} && touch {name}-notes.log && {' && '.join(touches)}")
    log = "/c/var/log/containerd/containerd.log"
    sh(lab, HOST, f"truncate --size={300 * MB} {log} && echo the last words >>{log}")

    lab.exec(HOST, "/c/Windows/System32/schtasks.exe", "/Run", "/TN", TASK)

    eventually(lambda: f"containerd{old[2]}" not in sizes(lab, "containerd"), 40)
    assert set(sizes(lab, "kubelet")) == {"kubelet.log", "kubelet-notes.log", *(f"kubelet{end}" for end in old[2:])}
    left = sizes(lab, "containerd")
    (copy,) = set(left) - {"containerd.log", "containerd-notes.log", *(f"containerd{end}" for end in old[3:])}
    assert (len(left), left[copy] // MB, left["containerd.log"] // MB) == (6, 100, 0)
    assert "the last words" in sh(lab, HOST, f"tail -c 4000 /c/var/log/containerd/{copy} | tr -d '\\0'")
    assert node_processes(lab) == before


def test_node_in_service_gets_csi_proxy_and_a_deleted_task_with_no_restart(lab, run):
    before = node_processes(lab)
    lab.exec(HOST, "/c/Windows/System32/schtasks.exe", "/Delete", "/F", "/TN", TASK)

    assert run("cluster.yml", ON).succeeded().says(f"schedule the task {TASK}")

    assert (programs(lab, HOST, "csi-proxy"), node_processes(lab)) == ([PROGRAM], before)
    assert services(lab)["kubelet"]["dependencies"] == ["containerd", "csiproxy"]
    assert "csi-proxy-smb-v1" in sh(lab, HOST, "ls /run/windows/pipes").split()
    assert "Version: v1.1.3" in sh(lab, HOST, "cat /c/var/log/kubelet/csi-proxy.log")


def test_rerun_changes_nothing_in_one_call(lab, run):
    before = lab.calls()[HOST]

    assert (run("cluster.yml", ON).succeeded().changed, lab.calls()[HOST] - before) == (set(), 1)


@pytest.mark.usefixtures("run")
def test_it_starts_before_the_kubelet_after_a_power_cut(lab):
    lab.stop(HOST)
    lab.start(HOST)

    eventually(lambda: services(lab)["kubelet"]["state"] == "Running")
    found = services(lab)
    assert 0 < found["csiproxy"]["pid"] < found["kubelet"]["pid"]


@pytest.mark.usefixtures("run")
def test_it_is_dropped_only_once_the_nodes_volumes_are_detached(lab):
    spec = {"attacher": "disk.csi.test", "nodeName": HOST, "source": {"persistentVolumeName": "data"}}
    attachment = {"apiVersion": "storage.k8s.io/v1", "kind": "VolumeAttachment", "metadata": {"name": "data"}}
    lab.kubectl("create", "--filename=-", stdin=json.dumps({**attachment, "spec": spec}))
    lab.kubectl("annotate", "node", HOST, 'csi.volume.kubernetes.io/nodeid={"disk.csi.test":"win-1"}')
    before = node_processes(lab)

    with Background(lab, "upgrade-cluster.yml", variables(kube_probe_gate=False)) as dropping:
        try:
            eventually(lambda: cordoned(lab) or dropping.process.poll() is not None, 120)
            time.sleep(10)
            assert (cordoned(lab), programs(lab, HOST, "csi-proxy"), node_processes(lab)) == ([HOST], [PROGRAM], before)
        finally:
            lab.kubectl("delete", "volumeattachment", "data")
        dropping.wait().succeeded()

    found = services(lab)
    assert ("csiproxy" in found, programs(lab, HOST, "csi-proxy"), cordoned(lab)) == (False, [], [])
    assert (found["kubelet"]["state"], found["kubelet"]["dependencies"]) == ("Running", ["containerd"])


def test_removal_leaves_neither_the_service_nor_the_task(lab, run, bare):
    run("join-windows.yml", ON).succeeded()
    assert programs(lab, HOST, "csi-proxy") == [PROGRAM]

    run("remove-node.yml", variables(node=HOST, skip_confirmation=True)).succeeded()

    assert (belongings(lab, HOST), programs(lab, HOST, "csi-proxy")) == (bare, [])
