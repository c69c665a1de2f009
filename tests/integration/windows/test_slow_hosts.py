"""A slow host holds up no other host's preparation, and the operator sees that it is alive."""

import contextlib
import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.integration.joining import CONTROL_PLANE_ONLY, PLAYBOOK, Site
from tests.integration.local_runs import run_locally
from tests.integration.upgrading import Background
from tests.lab.api import EVERY_TASK, eventually
from tests.lab.layout import GATEWAY, REPOSITORY

LAB = CONTROL_PLANE_ONLY
FILES = Path(__file__).parents[1] / "files"


@contextlib.contextmanager
def held_mirror(lab, target):
    """Gives a URL that answers nothing until the function is called, and then redirects to `target`."""
    command = [lab.path / "run", sys.executable, FILES / "held_mirror.py", GATEWAY, target]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip(), server.stdin.close
        finally:
            server.terminate()


@pytest.mark.slow
def test_host_is_prepared_and_restarted_while_another_still_downloads(lab, tmp_path):
    slow, quick = "win-45", "win-46"
    with Site.of(lab, tmp_path, slow, quick) as site:
        with held_mirror(lab, site.document["all"]["vars"]["dl_k8s_io_url"]) as (url, release):
            site.set(slow, dl_k8s_io_url=url)
            with Background(site.lab, PLAYBOOK, env=EVERY_TASK) as run:
                eventually(lambda: f"changed: [{quick}]" in "".join(run.lines).partition(": Restart to finish")[2], 300)
                eventually(lambda: f"{slow} is still at: Download the programs" in "".join(run.lines), 300)
                _before, preparing = "".join(run.lines).split("each host at its own pace")
                assert f"changed: [{slow}]" not in preparing
                release()
                run.wait().succeeded()
        assert site.works(slow)
        assert site.works(quick)


def run_staging(folder, **tasks_by_host):
    """The upgrade's plays from the download to the roll call, with a role for each host, and one more play."""
    plays = yaml.safe_load((REPOSITORY / "playbooks/converge.yml").read_text())
    first = next(number for number, play in enumerate(plays) if play["name"].startswith("Do what disturbs nothing"))
    goes_on = {"hosts": "localhost", "gather_facts": False, "tasks": [{"debug": {"msg": "The run went on."}}]}
    variables = {
        "ansible_connection": "local",
        "ansible_python_interpreter": sys.executable,
        "kube_node_role": "{{ inventory_hostname }}",
        "fleet_plan": {"rolls": list(tasks_by_host), "parts": {host: ["live"] for host in tasks_by_host}},
        "kube_plan": {"stages": {}},
        "kube_access": {"host": "localhost", "become": False, "kubeconfig": ""},
        "kube_rollout": {"state": {"job": "upgrade"}},
        "rolling_settings": {"kube_api_outage_timeout": 1},
    }
    group = {"hosts": {host: {} for host in tasks_by_host}, "vars": variables}
    files = {
        "hosts.json": {f"kube_plan_upgrade_1{part}": group for part in ("", "_live", "_rollout")},
        "play.json": [
            *({**play, "vars": {**play.get("vars", {}), "kube_job": "upgrade"}} for play in plays[first : first + 2]),
            goes_on,
        ],
        **{f"roles/{host}/tasks/stage.yml": tasks for host, tasks in tasks_by_host.items()},
    }
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return run_locally("-i", folder / "hosts.json", folder / "play.json")


def with_progress(module, **arguments):
    return {"mixedfleet.kubeadm.with_progress": {"module": f"ansible.builtin.{module}", "arguments": arguments}}


def test_upgrade_stages_a_host_of_one_system_while_one_of_the_other_is_held(tmp_path):
    staged = str(tmp_path / "staged")
    # One module has no action plugin and one has, which are the two ways of with_progress.
    held = with_progress("wait_for", path=staged, timeout=120)
    play = run_staging(tmp_path, first=[held], second=[with_progress("copy", content="yes", dest=staged)]).succeeded()
    assert play.changed == {"second"}
    assert play.says("The run went on.")


def test_upgrade_ends_when_one_host_could_not_be_staged(tmp_path):
    play = run_staging(tmp_path, first=[with_progress("fail", msg="No space left.")], second=[])
    assert play.says("No space left.")
    assert play.says("first: failed or could not be reached")
    assert not play.says("The run went on.")
