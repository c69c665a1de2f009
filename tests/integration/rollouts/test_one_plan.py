"""What the playbooks select from the plan, on two Windows nodes that lag behind. Keep the tests' order."""

import re

import pytest
import yaml

from tests.integration.linux_hosts import is_in_service, node, variables
from tests.integration.upgrading import NEW, OLD, claims, cordoned, versions
from tests.lab.api import eventually, is_ready
from tests.lab.layout import REPOSITORY

pytestmark = pytest.mark.slow
LAB = ("--version", NEW[1:], "--linux", "1", "--windows", "2")
WINDOWS = ("win-1", "win-2")


def plan_of(play):
    return re.search(r"^Plan: .*(\n  .*)*", play.output, re.MULTILINE)[0]


def test_the_manuals_play_with_the_role_does_the_whole_join(lab, tmp_path):
    page = (REPOSITORY / "docs/joining.md").read_text().partition("## In your own playbook")[2]
    (tmp_path / "own.yml").write_text(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])
    lab.playbook(tmp_path / "own.yml", variables(kube_version=OLD)).succeeded()

    pods = lab.get("pods", "--namespace=kube-windows")["items"]
    assert versions(lab) == dict.fromkeys(WINDOWS, OLD)
    assert [is_ready(pod) for pod in pods] == [True] * 4
    assert not lab.playbook(tmp_path / "own.yml", variables(kube_version=OLD)).succeeded().changed


def test_the_role_of_the_add_ons_works_alone(lab, tmp_path):
    play = {"hosts": "kube_windows", "gather_facts": False, "roles": ["mixedfleet.kubeadm.control_plane_addons"]}
    (tmp_path / "own.yml").write_text(yaml.safe_dump([play]))
    lab.kubectl("delete", "runtimeclass", "windows-2022")
    lab.playbook(tmp_path / "own.yml").succeeded()
    assert lab.get("runtimeclass", "windows-2022")


def test_modules_that_only_read_work_alone(lab, tmp_path):
    promises = {
        "kube_cluster_settings_info": "found.reached and found.cluster.version == '1.34.3' and not found.problem",
        "kubeadm_host_facts": "found.control_plane and found.facts.hostname == 'cp-1'",
        "kubeadm_host_status": "found.answered and found.host.reading.host.node_name == 'cp-1'",
        "kube_inventory_info": "found.windows == ['win-1', 'win-2']",
    }
    tasks = [
        task
        for module, promise in promises.items()
        for task in ({f"mixedfleet.kubeadm.{module}": {}, "register": "found"}, {"assert": {"that": promise}})
    ]
    play = {"hosts": "cp-1", "gather_facts": False, "become": True, "tasks": tasks}
    (tmp_path / "own.yml").write_text(yaml.safe_dump([play]))
    assert lab.playbook(tmp_path / "own.yml").succeeded().recap["cp-1"].ok == len(tasks)


def test_a_drain_is_asked_for_and_check_mode_shows_the_same_plan(lab):
    unconfirmed, preview = lab.playbook("cluster.yml"), lab.playbook("cluster.yml", "--check").succeeded()
    assert (bool(unconfirmed.code), unconfirmed.says("skip_confirmation"), unconfirmed.changed) == (True, True, set())
    assert plan_of(preview) == plan_of(unconfirmed)
    assert preview.says("Plan: 1.33.4 -> 1.34.3 on 2 nodes.")
    assert versions(lab) == dict.fromkeys(WINDOWS, OLD)


def test_a_reimaged_worker_that_takes_the_only_slot_joins_before_the_wave(lab):
    lab.reimage("win-2")
    eventually(lambda: not is_ready(node(lab, "win-2")), 120)
    wanted = variables(skip_confirmation=True, node_labels={"tier": "gold"}, kube_max_unavailable=1)

    play = lab.playbook("cluster.yml", wanted).succeeded()

    assert (versions(lab), cordoned(lab), claims(lab)) == (dict.fromkeys(WINDOWS, NEW), [], {})
    assert all(is_in_service(lab, name) for name in WINDOWS)
    assert {found["metadata"]["labels"].get("tier") for found in lab.get("nodes")["items"]} == {"gold"}
    assert play.says("1 upgraded, 1 joined, 2 put right.")


def test_a_run_with_nothing_to_do_is_short(lab):
    play = lab.playbook("cluster.yml", variables(node_labels={"tier": "gold"})).succeeded()
    assert (play.changed, plan_of(play)) == (set(), "Plan: Nothing to do on 4 hosts.")
    assert len(play.output.splitlines()) <= 40


def test_diff_shows_the_files_of_a_drain_and_no_password_old_or_new(lab):
    def login(password, **more):
        entry = {"registry": "registry.example.com", "username": "robot", "password": password}
        return variables(containerd_registry_auth=[entry], node_labels={"tier": "gold"}, **more)

    job, old, new = ("upgrade-cluster.yml", "--limit", "win-1"), "first-sesame", "second-sesame"
    lab.playbook(*job, login(old, kube_probe_gate=False)).succeeded()
    changed = login(new, containerd_extra_config={"debug": {"level": "trace"}})
    (lab.path / "changed.json").write_text(changed.partition("=")[2])

    play = lab.playbook(*job, f"--extra-vars=@{lab.path}/changed.json", "--check", "--diff", "-vvv").succeeded()

    assert re.search(r"^--- before: win-1: C:.*toml$", play.output, re.MULTILINE)
    assert re.search(r'^\+level = "trace"', play.output, re.MULTILINE)
    assert re.search(r"^-level = ", play.output, re.MULTILINE)
    assert "sesame" not in play.output
