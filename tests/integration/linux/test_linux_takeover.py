"""Linux hosts whose upgrade was killed under the first release. It needs the repository's history. Keep the order."""

import json
import os
import signal

import pytest

from tests.integration.linux_hosts import QUICK_UPGRADE, is_in_service, kubelet_version, sh, variables
from tests.integration.upgrading import unpack_first_release

pytestmark = pytest.mark.slow
LAB = ("--windows", "0", "--linux", "1", "--version", "1.33.4", "--install", "mixed")
PATCH = {"target": "kubeletconfiguration", "patch": {"maxPods": 77}}
WANTED = variables(kube_version="1.34.3", kubeadm_extra_config=[QUICK_UPGRADE], kubeadm_patches=[PATCH])
ONLY_FOR_A_BUILD = variables(
    kube_network_plugin="cilium", flannel_backend_type="wireguard", preinstall_selinux_state="disabled"
)
LOCK_HOLDERS = "for p in /proc/[0-9]*; do ls -l $p/fd 2>/dev/null | grep -q mixedfleet.lock && echo ${p#/proc/}; done"
IN_USE = "cat /var/lib/kubelet/*.yaml /var/lib/kubelet/*.env /etc/apt/*.list.d/*; apt-mark showhold; kubelet --version"
ROLL_BACK = """
- hosts: linux-1
  gather_facts: false
  tasks:
    - import_role: {name: mixedfleet.kubeadm.linux_node, tasks_from: inspect}
    - import_role: {name: mixedfleet.kubeadm.linux_node, tasks_from: roll_back}
"""


@pytest.fixture(scope="module")
def kill_old_upgrade(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    unpack_first_release(folder)

    def kill(host, when):
        env = {"ANSIBLE_CONFIG": str(folder / "ansible.cfg")}
        run = lab.start_playbook(folder / "upgrade-cluster.yml", WANTED, "--limit", host, env=env)
        killing = f"kill -9 $({LOCK_HOLDERS}); systemctl kill --signal=KILL mixedfleet-kubeadm-upgrade; true"
        try:
            lab.exec(host, "timeout", "200", "sh", "-c", f"until {when}; do sleep 0.05; done; {killing}")
        finally:
            os.killpg(run.pid, signal.SIGKILL)
            print(run.communicate()[0])
        return state(lab, host)

    return kill


def state(lab, host):
    return json.loads(sh(lab, host, "cat /var/lib/mixedfleet/state.json"))


def test_the_control_planes_upgrade_is_finished_whatever_only_a_build_would_need(lab, kill_old_upgrade):
    left = kill_old_upgrade("cp-1", "grep -qs v1.34.3 /etc/kubernetes/manifests/kube-apiserver.yaml")
    assert left["control_plane_upgrade"] == "apply"

    lab.playbook("upgrade-cluster.yml", WANTED, ONLY_FOR_A_BUILD, "--limit", "cp-1").succeeded()

    assert kubelet_version(lab, "cp-1") == "v1.34.3"
    assert "v1.34.3" in sh(lab, "cp-1", "cat /etc/kubernetes/manifests/kube-scheduler.yaml")
    assert sh(lab, "cp-1", "ls /var/backups").count("etcd-snapshot") == 1
    assert "before-upgrade" not in sh(lab, "cp-1", "ls /var/lib/mixedfleet")


def test_a_workers_switch_is_finished_and_can_be_rolled_back(lab, kill_old_upgrade, tmp_path):
    before = sh(lab, "linux-1", IN_USE)
    assert kill_old_upgrade("linux-1", "grep -qs 'maxPods: 77' /var/lib/kubelet/config.yaml")["switching"]

    lab.playbook("upgrade-cluster.yml", WANTED, "--limit", "linux-1").succeeded()

    assert (kubelet_version(lab, "linux-1"), is_in_service(lab, "linux-1")) == ("v1.34.3", True)
    (tmp_path / "back.yml").write_text(ROLL_BACK)
    rollout = variables(kube_rollout_id=state(lab, "linux-1")["previous"]["rollout_id"])
    lab.playbook(tmp_path / "back.yml", rollout).succeeded()
    assert sh(lab, "linux-1", IN_USE) == before
