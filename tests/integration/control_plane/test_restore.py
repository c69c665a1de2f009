"""Backups and restores of three control-plane hosts. It needs the repository's history. Keep the order."""

from __future__ import annotations

import os
import signal
import stat

import pytest

from tests.integration.control_planes import footprint
from tests.integration.linux_hosts import is_in_service, run_pod, sh, variables
from tests.integration.restoring import RESTORE, config_maps, etcd_members, kept_data, revision, servers, snapshots
from tests.integration.upgrading import unpack_first_release

pytestmark = pytest.mark.slow
LAB = ("--control-planes", "3", "--linux", "1", "--windows", "0")
CONTROL_PLANE = ("cp-1", "cp-2", "cp-3")
# In a folder that the API server has mounted. It encrypts nothing, since only cp-2 gets it.
KEYS = "/etc/ssl/certs/encryption.yaml"
KEY = "c2l4dGVlbiBieXRlcyEhIQ=="
ENCRYPTION = f"""
apiVersion: apiserver.config.k8s.io/v1
kind: EncryptionConfiguration
resources:
  - resources: [secrets]
    providers: [identity: {{}}, aescbc: {{keys: [{{name: one, secret: "{KEY}"}}]}}]
"""
RELEASED_SNAPSHOT = """
- hosts: kube_control_plane[0]
  gather_facts: false
  tasks:
    - ansible.builtin.import_role: {name: mixedfleet.kubeadm.control_plane, tasks_from: snapshot}
"""


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    return tmp_path_factory.mktemp("controller") / "copies"


def test_the_first_release_takes_a_snapshot(lab, tmp_path):
    unpack_first_release(tmp_path)
    (tmp_path / "snapshot.yml").write_text(RELEASED_SNAPSHOT)
    lab.kubectl("create", "configmap", "first")

    lab.playbook(tmp_path / "snapshot.yml", env={"ANSIBLE_CONFIG": str(tmp_path / "ansible.cfg")}).succeeded()

    assert len(snapshots(lab, "cp-1")) == 1


def test_a_backup_goes_to_another_host_and_keeps_the_last_few(lab, fault, copies):
    lab.kubectl("create", "configmap", "second")
    lab.exec("cp-2", "tee", KEYS, stdin=ENCRYPTION)
    flag = rf"s|^    - kube-apiserver$|&\n    - --encryption-provider-config={KEYS}|"
    manifest = "/etc/kubernetes/manifests/kube-apiserver.yaml"
    sh(lab, "cp-2", f"sed '{flag}' {manifest} >/etc/kubernetes/edited && mv /etc/kubernetes/edited {manifest}")
    fault("cp-1", "unreachable")
    settings = variables(etcd_backup_fetch_dir=str(copies), etcd_backup_retention_count=2)
    command = ("backup-etcd.yml", settings, "--timeout=3")

    together = [lab.start_playbook(*command) for _run in range(2)]
    for run in together:
        print(run.communicate()[0])
    play = lab.playbook(*command, "-vvv").succeeded()

    assert [run.returncode for run in together] == [0, 0]
    assert sorted(os.listdir(copies)) == snapshots(lab, "cp-2")
    assert [stat.S_IMODE(copy.stat().st_mode) for copy in copies.iterdir()] == [0o700, 0o700]
    assert play.says("Ansible cannot reach cp-1")
    assert "PRIVATE KEY" not in play.output


def test_nothing_changes_without_every_host_or_a_yes_or_in_check_mode(lab, fault):
    latest, before = variables(etcd_snapshot="latest"), footprint(lab, "cp-2")

    assert lab.playbook(*RESTORE, latest, "--check").succeeded().says("which cp-2 took on")
    assert lab.playbook("restore-etcd.yml", latest).says("There is no terminal to ask on")
    fault("cp-3", "unreachable")
    refused = lab.playbook(*RESTORE, latest, "--timeout=3")

    assert refused.code
    assert refused.says("A restore needs every control-plane host")
    assert footprint(lab, "cp-2") == before


def test_a_killed_restore_of_the_first_releases_snapshot_is_finished_by_latest(lab):
    (released,), before = snapshots(lab, "cp-1"), revision(lab)
    run = lab.start_playbook(*RESTORE, variables(etcd_snapshot=f"/var/backups/{released}"))
    try:
        stopped = """until grep -qs '"stage": "st' /var/lib/mixedfleet/state.json; do sleep 0.05; done"""
        lab.exec("cp-1", "timeout", "120", "sh", "-c", stopped)
    finally:
        os.killpg(run.pid, signal.SIGKILL)
        print(run.communicate()[0])
    first = kept_data(lab, "cp-1")

    play = lab.playbook(*RESTORE, variables(etcd_snapshot="latest")).succeeded()

    assert config_maps(lab) == {"first"}
    assert revision(lab) > before + 10**9
    assert etcd_members(lab, "cp-1") == ["cp-1"]
    assert (servers(lab, "cp-2"), servers(lab, "cp-3")) == ("", "")
    assert kept_data(lab, "cp-1") == first
    assert [list(kept_data(lab, host)) for host in CONTROL_PLANE] == [list(first)] * 3 != [[]] * 3
    assert sh(lab, "cp-3", "stat -c %a /var/lib/mixedfleet/replaced-*") == "700"
    assert play.says("cp-2, cp-3: out of the control plane")


def test_cluster_yml_joins_a_stopped_and_a_reimaged_host(lab):
    lab.reimage("cp-2")

    lab.playbook("cluster.yml").succeeded()

    assert etcd_members(lab, "cp-1") == list(CONTROL_PLANE)
    assert all(is_in_service(lab, host) for host in lab.hosts())


def test_the_one_host_that_is_left_restores_another_hosts_snapshot(lab, copies):
    before = revision(lab)
    lab.reimage("cp-1")
    lab.reimage("cp-2")

    play = lab.playbook(*RESTORE, variables(etcd_snapshot="latest", etcd_backup_fetch_dir=str(copies))).succeeded()

    assert config_maps(lab) == {"first", "second"}
    assert revision(lab) > before
    assert etcd_members(lab, "cp-3") == ["cp-3"]
    assert play.says("cp-1, cp-2: re-imaged or reset since")


def test_three_bare_hosts_become_the_cluster_of_a_fetched_snapshot(lab, copies):
    for host in CONTROL_PLANE:
        lab.reimage(host)

    play = lab.playbook(*RESTORE, variables(etcd_snapshot=str(min(copies.iterdir()))), "-vvv").succeeded()

    assert "PRIVATE KEY" not in play.output
    assert KEY not in play.output
    assert [sh(lab, host, f"cat {KEYS}") for host in CONTROL_PLANE] == [ENCRYPTION.strip()] * 3
    assert config_maps(lab) == {"first", "second"}
    assert run_pod(lab, "restored", "linux-1")

    lab.playbook("cluster.yml").succeeded()

    assert etcd_members(lab, "cp-2") == list(CONTROL_PLANE)
    assert all(is_in_service(lab, host) for host in lab.hosts())
