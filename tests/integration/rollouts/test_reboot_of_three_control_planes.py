"""reboot.yml keeps etcd's quorum, also when it restarts the host through which it reaches the cluster."""

import threading

import pytest

from tests.integration.boots import boot_ids, restarted_since
from tests.integration.upgrading import cordoned
from tests.lab.shell import LabError

LAB = ("--control-planes", "3", "--linux", "0", "--windows", "0")


def is_ready(lab, host):
    try:
        server = f"--server=https://{lab.address(host)}:6443"
        lab.exec(host, "kubectl", "--kubeconfig=/etc/kubernetes/admin.conf", server, "get", "--raw=/readyz")
    except (LabError, OSError):
        return False
    return True


@pytest.mark.slow
def test_each_host_serves_again_before_the_next_is_restarted(lab):
    before, ended, down = boot_ids(lab), threading.Event(), []

    def watch():
        while not ended.wait(2):
            down.append({host for host in before if not is_ready(lab, host)})

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        play = lab.playbook("reboot.yml", "-e", "kube_max_unavailable=100% kube_linux_reboot_timeout=150")
    finally:
        ended.set()
        watcher.join()
    print(down)
    assert play.succeeded().says("3 rebooted")
    assert (restarted_since(lab, before), set().union(*down), cordoned(lab, "")) == (set(before), set(before), [])
    assert max(map(len, down)) == 1
