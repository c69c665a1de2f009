"""A run's record under Ansible's own callback and no configuration, with pretend hosts and a cluster in a file."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.integration.rollouts.test_rolling_role import HOSTS, REPOSITORY, Fleet
from tests.job_slices import run_job
from tests.lab.api import Play, eventually
from tests.memory_api import stamp

OPEN = {"import_playbook": "mixedfleet.kubeadm.check_inventory"}
ROLL = {"import_playbook": str(REPOSITORY / "tests/integration/files/rolling/roll.yml")}
HOSTILE = "<img src=x onerror=alert(1)>{{ 6 * 7 }}"


class Project(Fleet):
    """A user's folder, from which the collection is only installed."""

    def launch(self, plays, *arguments, before=(), environment=None, **variables):
        # Only an extra variable outranks the real role that the inventory's check gives each host.
        variables = {"folder": str(self.folder), "kube_job": "upgrade", "kube_node_role": "pretend", **variables}
        common = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}
        common["kube_kubeconfig"] = str(self.folder / "cluster.json")
        hosts = {name: {"ansible_password": f"{name[::-1]}-sesame"} for name in HOSTS[:2]}
        (self.folder / "hosts.json").write_text(json.dumps({"kube_node": {"hosts": hosts, "vars": common}}))
        (self.folder / "site.yml").write_text(json.dumps(plays))
        program = Path(sys.executable).with_name("ansible-playbook")
        return subprocess.Popen(
            [program, *before, "site.yml", "-i", "hosts.json", "-e", json.dumps(variables), *arguments],
            cwd=self.folder,
            env={
                **os.environ,
                "PATH": f"{self.folder}{os.pathsep}{os.environ['PATH']}",
                "ANSIBLE_COLLECTIONS_PATH": str(REPOSITORY / "collections"),
                "ANSIBLE_LOCAL_TEMP": str(self.folder / "tmp"),
                **(environment or {}),
            },
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *arguments, **options):
        process = self.launch(*arguments, **options)
        output = process.communicate(timeout=600)[0]
        print(output)
        assert "Failure using method" not in output
        assert "Callback dispatch" not in output
        return Play(process.returncode, output)

    def files(self):
        return sorted(self.folder.glob("reports/runs/2*"))

    def record(self):
        page, data = self.files()
        assert page.stem == data.stem
        return json.loads(data.read_text())

    def tasks(self, *tasks):
        (self.folder / "tasks.yml").write_text(json.dumps(tasks))
        return str(self.folder / "tasks.yml")


@pytest.fixture
def project(tmp_path):
    found = Project(tmp_path)
    with found.cluster() as api:
        api.add_pod("web-1", "win-1")
    return found


def play(*tasks):
    return {"hosts": "all", "gather_facts": False, "tasks": list(tasks)}


def results(record):
    return {node["host"]: node["result"] for node in record["nodes"]}


def test_users_task_that_fails_on_every_host_leaves_a_record_with_no_secret(project):
    quoted = "{{ ansible_password }} {{ hostvars['win-2'].ansible_password }} {{ db_password }} {{ api_token }}"
    tasks = [
        {"name": "Ignored", "fail": {}, "ignore_errors": True},
        {"block": [{"name": "Rescued", "fail": {}}], "rescue": [{"debug": {}}]},
        {"name": "Hidden", "fail": {"msg": "nameless"}, "no_log": True, "when": "inventory_hostname == 'win-2'"},
        {
            "name": "Quoted",
            "fail": {"msg": f"It saw {quoted} abcdef.0123456789abcdef " + "{% raw %}" + HOSTILE + "{% endraw %}"},
            "vars": {"db_password": "{{ lookup('env', 'DB') }}"},
        },
    ]
    finished = project.run(
        [OPEN, play(*tasks)], environment={"DB": "from-lookup"}, api_token="extra-value", other="zz9"
    )
    record, (page, data) = project.record(), project.files()
    assert finished.output.splitlines()[-1] == f"Failed. Record: reports/runs/{page.name}"
    assert (record["result"], record["changed"], record["run"]["playbook"]) == ("failed", False, "site.yml")
    assert [(failure["hosts"], failure["task"]) for failure in record["failures"]] == [
        (["win-2"], "Hidden"),
        (["win-1"], "Quoted"),
    ]
    assert record["failures"][1]["message"] == f"It saw {'[removed] ' * 4}abcdef.[removed] {HOSTILE}"
    assert "one of your own" in record["failures"][1]["remedy"]
    for secret in ("sesame", "nameless", "from-lookup", "extra-value", "0123456789abcdef", "zz9"):
        assert secret not in page.read_text() + data.read_text()


def test_folder_that_cannot_be_written_is_refused_before_anything_changes(project):
    (project.folder / "reports").touch()
    finished = project.run([OPEN, ROLL])
    assert finished.code
    assert finished.says("could not write its record") and finished.says("Set kube_report_dir")
    assert not (project.folder / "diary").exists()


@pytest.mark.slow
def test_rollout_is_recorded_once_where_the_callback_is_configured_too(project):
    project.run([OPEN, ROLL], environment={"ANSIBLE_CALLBACKS_ENABLED": "mixedfleet.kubeadm.record"}).succeeded()
    record = project.record()
    assert (record["result"], results(record)) == ("done", {"win-1": "done", "win-2": "done"})
    first, second = record["nodes"]
    assert [(pod["pod"], pod["workload"]) for pod in first["pods"]] == [("shop/web-1", "shop/web")]
    assert [turn["wave"] for turn in first["turns"] + second["turns"]] == [1, 2]
    assert first["cordons"][0]["until"] <= second["cordons"][0]["since"]
    assert first["before"]["kubelet"] == first["after"]["kubelet"] == "1.33.4"
    assert any("Wave 2" in line for line in record["plan"])


@pytest.mark.slow
@pytest.mark.parametrize("arguments", [[[OPEN, ROLL], "--check"], [[OPEN, play({"debug": {}})]]])
def test_check_mode_and_a_run_with_nothing_to_do_leave_not_even_the_folder(project, arguments):
    assert not project.run(*arguments).succeeded().says("Record:")
    assert not (project.folder / "reports").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "result", "is_out"), [("broken", "rolled back", False), ("unreachable", "failed", True)]
)
def test_refusal_midway_is_recorded_with_what_became_of_the_node(project, fault, result, is_out):
    assert project.run([OPEN, ROLL], **{fault: "win-2"}).code
    record = project.record()
    assert (record["result"], results(record)) == ("failed", {"win-1": "done", "win-2": result})
    assert (record["nodes"][1]["cordons"][0]["until"] is None) == is_out
    assert "win-2: " in record["failures"][-1]["message"]
    assert record["failures"][0]["hosts"] == ["win-2"]


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_run_that_is_killed_during_its_first_drain_leaves_an_unfinished_record(project, number):
    with project.cluster() as api:
        for node in HOSTS[:2]:
            api.add_pod(f"slow-{node}", node, deletionTimestamp=stamp(api.clock + 300))
    with project.launch([OPEN, ROLL]) as process:
        try:
            eventually(lambda: len(project.files()) == 2 and project.record()["nodes"])
        finally:
            process.send_signal(number)
        output = process.communicate()[0]
    record = project.record()
    (cordoned,) = project.left_over()[0]
    assert (record["result"], record["ended"], results(record)) == ("unfinished", None, {cordoned: "unfinished"})
    assert record["nodes"][0]["cordons"][0]["until"] is None
    assert ("Unfinished. Record: reports/runs/" in output) == (number == signal.SIGINT)


@pytest.mark.slow
def test_error_that_ends_ansible_itself_leaves_a_record(project):
    finished = project.run([OPEN, play({"name": "Last", "debug": {}}), {"hosts": "{{ nowhere }}"}])
    assert finished.says("Unfinished. Record:")
    assert [failure["task"] for failure in project.record()["failures"]] == ["Last"]


@pytest.mark.slow
def test_folder_that_is_lost_midway_fails_nothing(project):
    spoil = {"shell": f"cd {project.folder} && rm -rf reports && touch reports", "run_once": True}
    finished = project.run([OPEN, ROLL], kube_after_uncordon_tasks=project.tasks(spoil)).succeeded()
    assert project.diary() == ["switch win-1", "switch win-2"]
    assert finished.says("The record of this run cannot be written")


@pytest.mark.slow
def test_run_whose_callbacks_were_chosen_before_our_playbook_says_how_to_get_a_record(project):
    (project.folder / "first.yml").write_text(json.dumps([play({"debug": {}})]))
    assert project.run([OPEN], before=["first.yml"]).succeeded().says("Set callbacks_enabled")


@pytest.mark.slow
def test_job_of_awx_is_recorded_under_its_user(tmp_path):
    inventory = {"kube_control_plane": {"hosts": {"cp-1": {}}}}
    variables = {"awx_user_name": "operator", "awx_job_id": 71, "kube_report_dir": str(tmp_path / "kept")}
    job = run_job(tmp_path, [OPEN, play({"fail": {}})], inventory, variables)
    (data,) = tmp_path.glob("kept/runs/*.json")
    assert job.play.says(f"Record: {data.with_suffix('.html')}")
    run = json.loads(data.read_text())["run"]
    assert (run["user"], run["awx_job"]) == ("operator", "71")
