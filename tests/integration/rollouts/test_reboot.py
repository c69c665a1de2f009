"""reboot.yml and run-drained.yml on a host of each kind. The run reaches the cluster through one that it restarts."""

import contextlib
import json

import pytest

from tests.budgets import guarded
from tests.integration.boots import boot_id, boot_ids, restarted_since
from tests.integration.upgrading import Background, claims, cordoned, marked, nodes
from tests.lab.api import eventually
from tests.lab.shell import LabError

LAB = ("--linux", "1", "--windows", "1")
LIMITS = ("-e", "kube_linux_reboot_timeout=150 kube_windows_reboot_timeout=150 kube_gate_timeout=150")
UNPROBED = (*LIMITS, "-e", "kube_probe_gate=false")

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def joined(lab):
    lab.playbook("join-windows.yml").succeeded()


def left_over(lab):
    return cordoned(lab, ""), marked(lab), sorted(claims(lab, ""))


def is_in_another_boot(lab, host, before):
    with contextlib.suppress(LabError):
        return boot_id(lab, host) != before[host]


def test_only_a_host_that_needs_it_is_restarted_and_one_that_would_not_come_back_is_refused(lab, fault):
    lab.exec("linux-1", "touch", "/run/reboot-required")
    fault("win-1", "bitlocker-pin")
    before = boot_ids(lab)
    refused = lab.playbook("reboot.yml")
    assert (bool(refused.code), refused.says("win-1: BitLocker would wait for a PIN")) == (True, True)

    with guarded(lab) as guard:
        play = lab.playbook("reboot.yml", *LIMITS, "-e", "kube_reboot_only_if_needed=true").succeeded()
    assert play.says("restart (asked for by an update)")
    assert play.says("1 rebooted")
    assert (restarted_since(lab, before), guard.moved_from()) == ({"linux-1"}, {"linux-1"})
    assert nodes(lab)["linux-1"]["status"]["nodeInfo"]["bootID"] == boot_id(lab, "linux-1")
    assert left_over(lab) == ([], [], [])


def test_run_that_is_killed_in_a_restart_is_finished_with_no_host_restarted_twice(lab):
    before = boot_ids(lab)
    with Background(lab, "reboot.yml", *UNPROBED) as run:
        eventually(lambda: run.process.poll() is not None or is_in_another_boot(lab, "linux-1", before), 330)
        assert run.process.poll() is None
        run.kill_parent()
    killed = boot_ids(lab)
    assert restarted_since(lab, before) == {"cp-1", "linux-1"}

    play = lab.playbook("reboot.yml", *UNPROBED).succeeded()
    assert play.says("cp-1: finished by an earlier run of this command")
    assert (restarted_since(lab, killed), left_over(lab)) == ({"win-1"}, ([], [], []))
    assert nodes(lab)["win-1"]["status"]["nodeInfo"]["bootID"] == boot_id(lab, "win-1")
    assert "progress" not in str(lab.get("configmap", "mixedfleet-rollout", "--namespace=kube-system")["data"])


def test_your_tasks_run_on_a_drained_host_of_each_system_and_may_restart_it(lab, tmp_path):
    pods = f"{lab.path}/kubectl get pods --field-selector spec.nodeName={{{{ kube_host.node_name }}}} -o name"
    tasks = [
        {"ansible.builtin.shell": f"{pods} >> {tmp_path}/{{{{ inventory_hostname }}}}", "delegate_to": "localhost"},
        {"ansible.builtin.reboot": {"reboot_timeout": 150}, "when": "kube_host.os == 'linux'"},
        {"ansible.windows.win_reboot": {"reboot_timeout": 150}, "when": "kube_host.os == 'windows'"},
    ]
    (tmp_path / "tasks.yml").write_text(json.dumps(tasks))
    before, workers = boot_ids(lab), {"linux-1", "win-1"}
    with guarded(lab) as guard:
        arguments = ("-e", f"kube_tasks={tmp_path}/tasks.yml", "--limit", ",".join(workers))
        lab.playbook("run-drained.yml", *UNPROBED, *arguments).succeeded()
    assert [(tmp_path / host).read_text() for host in workers] == ["", ""]
    assert (restarted_since(lab, before), guard.moved_from(), left_over(lab)) == (workers, workers, ([], [], []))
