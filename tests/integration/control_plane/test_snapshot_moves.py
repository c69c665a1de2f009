"""A control-plane host that leaves neither keeps the cluster's backups nor takes them with it."""

import pytest

from tests.integration.linux_hosts import sh

pytestmark = pytest.mark.slow
LAB = ("--control-planes", "2", "--linux", "0", "--windows", "0")
SNAPSHOT = "etcd-snapshot-20270104T091500Z"
REMOVAL = ("remove-node.yml", "-e", "node=cp-2", "-e", "skip_confirmation=yes")


def test_snapshots_of_a_removed_host_move_to_one_that_stays(lab):
    there, moved = f"/var/backups/{SNAPSHOT}", "/var/backups/etcd-snapshots-of-cp-2"
    # More than one piece, and one that does not shrink.
    sh(lab, "cp-2", f"mkdir -p {there}; head -c 20M /dev/urandom >{there}/snapshot.db")
    sh(lab, "cp-2", f"tar -czf {there}/kubernetes.tar.gz -C /etc/kubernetes pki")
    digests = sh(lab, "cp-2", f"cd {there}; sha256sum *")

    checked = lab.playbook(*REMOVAL, "--check").succeeded()
    assert checked.says(f"its etcd snapshots move to {moved} on cp-1")
    assert sh(lab, "cp-1", f"ls -d {moved} 2>/dev/null; true") == ""

    removed = lab.playbook(*REMOVAL, "-vvv").succeeded()

    assert sh(lab, "cp-1", f"cd {moved}/{SNAPSHOT}; sha256sum *") == digests
    assert "etcd" not in sh(lab, "cp-2", "ls -A /var/backups")
    assert len(removed.output) < 10 * 2**20
