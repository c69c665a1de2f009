"""/proc is a folder, and no signal is sent."""

import signal
import time
from types import SimpleNamespace

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import files, paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.control_plane import containers

# By process: its pod's log, and its cgroup.
RUNNING = {
    1: ("etcd-cp_kube-system_etcd-aaaa", "cri-containerd-aaaa.scope"),
    2: ("kube-apiserver-cp_kube-system_kube-apiserver-bbbb", "crio-bbbb.scope"),
    3: ("kube-apiserver-cp_kube-system_kube-apiserver-bbbb", "crio-conmon-bbbb.scope"),
    4: ("etcd-cp_shop_etcd-cccc", "cri-containerd-cccc.scope"),
    5: ("etcd-events-cp_kube-system_etcd-dddd", "cri-containerd-dddd.scope"),
    6: ("kube-vip-cp_edge_vip-eeee", "cri-containerd-eeee.scope"),
}


def test_only_the_static_pods_processes_are_ended_and_etcd_last_and_none_is_killed_before_its_time(
    tmp_path, monkeypatch
):
    for name in ("CONTAINER_LOGS", "PROCESSES", "MANIFESTS"):
        monkeypatch.setattr(paths, name, tmp_path / name)
    for process, (log, cgroup) in RUNNING.items():
        files.write(paths.CONTAINER_LOGS / f"{log}.log", "")
        files.write(paths.PROCESSES / f"{process}/cgroup", f"0::/kubepods.slice/{cgroup}\n")
    files.write(paths.MANIFESTS / "kube-apiserver.yaml", "spec:\n  terminationGracePeriodSeconds: 70\n")
    sent, slept = [], []

    def kill(process, sign):
        sent.append((process, sign, sum(slept)))
        if process != 2 or sign == signal.SIGKILL:
            files.remove(paths.PROCESSES / str(process))

    monkeypatch.setattr(containers, "os", SimpleNamespace(kill=kill))
    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(slept))

    containers.stop(["etcd", "kube-apiserver", "edge/kube-vip"], "cp")

    assert sent == [(2, signal.SIGTERM, 0), (6, signal.SIGTERM, 0), (2, signal.SIGKILL, 70), (1, signal.SIGTERM, 70)]
