"""roll-back.yml on workers that the first release upgraded, and then patch-linux.yml. The Linux worker has packages."""

import pytest

from tests.budgets import guarded
from tests.integration import debs
from tests.integration.boots import boot_ids, restarted_since
from tests.integration.upgrading import NEW, OLD, claims, cordoned, marked, unpack_first_release, versions

LAB = ("--version", "1.34.3", "--worker-version", "1.33.4", "--install", "mixed", "--linux", "1", "--windows", "1")
pytestmark = pytest.mark.slow
YES, BOTH = "-e skip_confirmation=yes", "-e node=linux-1,win-1"
KEPT = "/opt/mixedfleet/releases/v1.33.4/kubectl.deb"


@pytest.fixture(scope="module")
def run(lab, tmp_path_factory):
    """The workers are upgraded, and each later run's output is kept."""
    first, logs = tmp_path_factory.mktemp("first-release"), tmp_path_factory.mktemp("runs")
    unpack_first_release(first)
    env = {"ANSIBLE_CONFIG": str(first / "ansible.cfg")}
    lab.playbook(first / "join-windows.yml", f"-e kube_version={OLD}", env=env).succeeded()
    lab.playbook(first / "upgrade-cluster.yml", "-e kube_probe_gate=false", env=env).succeeded()

    def playbook(name, *arguments):
        play = lab.playbook(name, *arguments)
        (logs / f"{len(list(logs.iterdir())):02}-{name}.log").write_text(play.output)
        return play

    return playbook


def left_over(lab):
    return cordoned(lab, ""), marked(lab), sorted(claims(lab, ""))


def test_refusals_come_before_any_change(lab, run):
    lab.exec("linux-1", "sh", "-c", f"cp {KEPT} /root/whole && truncate --size=1M {KEPT}")
    refused = run("roll-back.yml", "-e node=cp-1,linux-1", YES)
    lab.exec("linux-1", "mv", "/root/whole", KEPT)
    unasked = run("roll-back.yml", BOTH, "--diff")

    assert refused.says("cp-1: It is a control-plane host")
    assert refused.says(f"{KEPT} cannot be unpacked")
    assert unasked.says("There is no terminal to ask on")
    assert refused.changed | unasked.changed == set()
    assert (set(versions(lab, "").values()), left_over(lab)) == ({NEW}, ([], [], []))


def test_workers_go_back_with_no_download_and_stay_there(lab, run):
    with guarded(lab) as guard:
        served = lab.mirror_log()
        play = run("roll-back.yml", BOTH, YES).succeeded()

    assert guard.moved_from() >= {"linux-1", "win-1"}
    assert versions(lab, "") == {"cp-1": NEW, "linux-1": OLD, "win-1": OLD}
    assert not [line for line in lab.mirror_log().removeprefix(served).splitlines() if "1.33" in line]
    assert lab.exec("linux-1", "apt-mark", "showhold").split() == ["kubeadm", "kubectl", "kubelet"]
    assert "v1.33" in lab.exec("linux-1", "cat", "/etc/apt/sources.list.d/kubernetes.list")
    assert play.says("kube_version is unset, so it follows the control plane (1.34.3)")
    assert run("roll-back.yml", BOTH, YES).succeeded().changed == set()
    assert left_over(lab) == ([], [], [])


def test_linux_hosts_are_patched_and_kubernetes_stays(lab, run):
    before, kubelets = boot_ids(lab), versions(lab, "")
    debs.offer_update(lab, "cp-1")
    debs.offer_update(lab, "linux-1", postinst=debs.ASKS_FOR_A_RESTART)
    lab.exec("linux-1", "sh", stdin=f"apt-mark unhold kubelet\n{debs.build('kubelet', '9')}{debs.publish()}")

    with guarded(lab) as guard:
        play = run("patch-linux.yml").succeeded()

    assert "linux-1" in guard.moved_from()
    assert [debs.version_on(lab, host) for host in ("cp-1", "linux-1")] == ["2", "2"]
    assert (restarted_since(lab, before), versions(lab, "")) == ({"linux-1"}, kubelets)
    assert play.says("left out: kubelet 9 (Kubernetes and the runtime stay at their versions)")
    assert play.output.index("(linux): linux-1") < play.output.index("): cp-1")
    assert lab.exec("linux-1", "apt-mark", "showhold").split() == ["kubeadm", "kubectl"]
    assert run("patch-linux.yml").succeeded().changed == set()
    assert left_over(lab) == ([], [], [])


def test_node_that_fails_its_gate_once_back_stays_out_until_it_is_taken_forward(lab, run, fault):
    forward = ("upgrade-cluster.yml", "--limit=win-1", "-e kube_probe_gate=false")
    run(*forward).succeeded()
    fault("win-1", "bad-kubelet")

    play = run("roll-back.yml", "-e node=win-1 kube_gate_timeout=15s kube_probe_gate=false", YES)

    assert play.says("To take it forward again")
    assert left_over(lab)[:2] == (["win-1"], ["win-1"])
    run(*forward).succeeded()
    assert (versions(lab), left_over(lab)) == ({"win-1": NEW}, ([], [], []))
