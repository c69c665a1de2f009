"""A worker that apt installed, with held packages, behind a control plane that is one minor ahead."""

from __future__ import annotations

import pytest

from tests.integration.linux_hosts import is_in_service, kubelet_process, kubelet_version, sh, variables

pytestmark = pytest.mark.slow
LAB = ("--windows", "0", "--linux", "1", "--version", "1.34.3", "--worker-version", "1.33.4", "--install", "mixed")
WORKER = "linux-1"
PACKAGING = (
    "dpkg-query --show kubeadm kubectl kubelet; apt-mark showhold; cat /etc/apt/sources.list.d/*; "
    "cat /var/lib/kubelet/kubeadm-flags.env; ls /var/lib/kubelet/*.yaml"
)


def upgrade(lab, *arguments):
    return lab.playbook("upgrade-cluster.yml", variables(kube_version="1.34.3"), "--limit", WORKER, *arguments)


def footprint(lab):
    return sh(lab, WORKER, PACKAGING), kubelet_process(lab, WORKER)


@pytest.fixture
def put(lab):
    """Writes a file on the worker until the test ends."""
    undo = []

    def write(path, text):
        undo.append(f"if [ -e {path}.kept ]; then mv {path}.kept {path}; else rm {path}; fi")
        lab.exec(WORKER, "sh", "-c", f"[ ! -e {path} ] || cp {path} {path}.kept; cat >{path}", stdin=text)

    yield write
    sh(lab, WORKER, "; ".join(undo))


def test_every_reason_to_refuse_is_given_before_anything_changes(lab, put):
    put("/etc/default/kubelet", 'KUBELET_EXTRA_ARGS="--cloud-config=/etc/cloud.conf"\n')
    put("/etc/kubernetes/kubelet.env", "KUBELET_HOSTNAME=linux-1\n")
    put("/etc/kubernetes/kubelet-config.yaml", "kind: KubeletConfiguration\n")
    before = footprint(lab)

    play = upgrade(lab)

    assert play.code != 0
    assert play.says("--cloud-config, on which kubelet 1.34.3 exits. Take it out of /etc/default/kubelet")
    assert play.says("--limit kube_windows")
    assert not play.changed
    assert footprint(lab) == before


@pytest.mark.parametrize("trouble", ["corrupt", "missing"])
def test_a_bad_repository_stops_the_run_and_leaves_the_host_as_it_was(lab, fault, trouble):
    sh(lab, WORKER, "rm -rf /opt/mixedfleet/releases")
    before = footprint(lab)
    fault("mirror", trouble, "kubelet_1.34.3")

    play = upgrade(lab)

    assert WORKER in play.failed
    assert play.says("kubelet_1.34.3")
    assert footprint(lab) == before
    assert is_in_service(lab, WORKER)


def test_a_flag_that_only_the_new_kubelet_can_judge_is_refused_before_the_drain(lab, put):
    put("/etc/default/kubelet", "KUBELET_EXTRA_ARGS=--no-such-flag=1 --max-pods=50 --containerd=/run/x\n")
    before = footprint(lab)

    play = upgrade(lab)

    assert play.says("--no-such-flag, on which kubelet 1.34.3 exits")
    assert not play.says("--max-pods, on which")
    assert not play.says("--containerd, on which")
    assert footprint(lab) == before


def test_a_kubelet_that_will_not_start_is_rolled_back_with_no_network(lab, fault, tmp_path):
    before = sh(lab, WORKER, PACKAGING)
    fault(WORKER, "bad-kubelet")
    stage = tmp_path / "stage.yml"
    stage.write_text(STAGE)
    lab.playbook(stage, variables(kube_version="1.34.3"), "--limit", WORKER).succeeded()
    assert sh(lab, WORKER, PACKAGING) == before
    fault("mirror", "missing", "/deb/")

    play = upgrade(lab)

    assert play.code != 0
    assert play.says("cannot start on this host")
    assert sh(lab, WORKER, PACKAGING) == before
    assert kubelet_version(lab, WORKER) == "v1.33.4"
    assert is_in_service(lab, WORKER)


def test_an_upgrade_keeps_the_holds_moves_the_repository_and_prunes(lab):
    sh(lab, WORKER, "mkdir -p /opt/mixedfleet/releases/v1.31.0")
    # A Node that was deleted and has registered again lacks this, and kubeadm 1.34 cannot do without it.
    lab.kubectl("annotate", "node", WORKER, "kubeadm.alpha.kubernetes.io/cri-socket-")
    patch = {"target": "kubeletconfiguration", "patch": {"maxPods": 77}}

    upgrade(lab, variables(kubeadm_patches=[patch])).succeeded()

    assert kubelet_version(lab, WORKER) == "v1.34.3"
    assert is_in_service(lab, WORKER)
    assert (
        sh(lab, WORKER, "dpkg-query --show --showformat='${Version} ' kubeadm kubectl kubelet").split()
        == ["1.34.3-1.1"] * 3
    )
    assert sh(lab, WORKER, "apt-mark showhold").split() == ["kubeadm", "kubectl", "kubelet"]
    assert "/v1.34/deb/" in sh(lab, WORKER, "cat /etc/apt/sources.list.d/kubernetes.list")
    assert sh(lab, WORKER, "ls /opt/mixedfleet/releases").split() == ["v1.33.4", "v1.34.3"]
    assert "maxPods: 77" in sh(lab, WORKER, "cat /var/lib/kubelet/config.yaml")
    assert not upgrade(lab, variables(kubeadm_patches=[patch])).succeeded().changed


STAGE = """
- import_playbook: mixedfleet.kubeadm.check_inventory
- hosts: kube_node
  gather_facts: false
  vars: {kube_job: upgrade}
  tasks:
    - import_role: {name: mixedfleet.kubeadm.fleet, tasks_from: read_cluster}
    - import_role: {name: mixedfleet.kubeadm.linux_node, tasks_from: inspect}
    - import_role: {name: mixedfleet.kubeadm.linux_node, tasks_from: stage}
"""
