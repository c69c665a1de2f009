"""A fleet that the first release built, and then half upgraded. It needs the repository's history. Keep the order."""

import time
from types import SimpleNamespace

import pytest

from tests.integration.linux_hosts import QUICK_UPGRADE, is_in_service, kubelet_process, sh, variables
from tests.integration.upgrading import NEW, OLD, Background, claims, cordoned, nodes, unpack_first_release, versions
from tests.integration.windows_hosts import belongings, state
from tests.lab.api import eventually
from tests.lab.settings import kubeadm_documents
from tests.watcher import Watcher, taken_out, violations

pytestmark = pytest.mark.slow
LAB = ("--bare", "--linux", "1", "--windows", "2")
WINDOWS = ("win-1", "win-2")


@pytest.fixture(scope="module")
def released(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    unpack_first_release(folder)
    found = SimpleNamespace(folder=folder, env={"ANSIBLE_CONFIG": str(folder / "ansible.cfg")})
    found.bare = belongings(lab, "win-1")
    lab.playbook(folder / "cluster.yml", variables(kube_version=OLD), env=found.env).succeeded()
    return found


def processes(lab):
    services = {host: state(lab, host)["services"] for host in WINDOWS}
    windows = [services[host][name]["pid"] for host in WINDOWS for name in ("kubelet", "containerd")]
    return [*windows, *(kubelet_process(lab, host) for host in lab.hosts("cp", "linux"))]


@pytest.mark.usefixtures("released")
def test_no_node_is_drained_or_restarted_for_the_new_release(lab):
    before = processes(lab)
    with Watcher(lab) as watcher:
        for playbook in ("cluster.yml", "upgrade-cluster.yml", "join-windows.yml"):
            lab.playbook(playbook, variables(kube_version=OLD)).succeeded()
    assert (taken_out(watcher.events), processes(lab)) == ([], before)
    assert all(before)
    assert not lab.playbook("cluster.yml").succeeded().changed


def test_an_upgrade_that_was_killed_under_the_first_release_is_finished(lab, released):
    wanted = variables(kube_version=NEW, kubeadm_extra_config=[*kubeadm_documents(), QUICK_UPGRADE])
    with Background(lab, released.folder / "upgrade-cluster.yml", wanted, env=released.env) as killed:
        eventually(lambda: claims(lab).get("win-1", {}).get("stage") == "acting" or killed.process.poll(), 900)
        time.sleep(3)
        killed.kill_parent()
    assert cordoned(lab, "") == ["win-1"]

    with Watcher(lab) as watcher:
        lab.playbook("upgrade-cluster.yml", wanted).succeeded()
    assert (set(versions(lab, "").values()), cordoned(lab, ""), claims(lab, "")) == ({NEW}, [], {})
    assert violations(watcher.events, max_unavailable=1) == []
    assert set(taken_out(watcher.events)) <= set(WINDOWS)
    assert all(is_in_service(lab, name) for name in nodes(lab))


def test_hosts_that_the_first_release_joined_are_left_clean(lab, released):
    lab.playbook("remove-node.yml", variables(node="win-1,linux-1", skip_confirmation=True)).succeeded()
    assert sorted(nodes(lab)) == ["cp-1", "win-2"]
    assert belongings(lab, "win-1") == released.bare
    assert not sh(lab, "linux-1", "ls /opt /usr/local/bin /var/lib/mixedfleet 2>/dev/null | grep -v :; true")
