"""What a run prints in a clone. The plays here are put into a copy of the collection, so that they count as its own."""

import shutil
import sys

import pytest
import yaml

from tests.integration.local_runs import run_locally
from tests.lab.api import EVERY_TASK
from tests.lab.layout import REPOSITORY

HOSTS = ("a-1", "a-2")
LOG_TAIL = "The kubelet exits. Its log ends:\n  E0101 'quoted' \"twice\": " + "long " * 40 + "line\n  E0102 second"
WARNING_MODULE = """#!/usr/bin/python
from ansible.module_utils.basic import AnsibleModule

module = AnsibleModule({})
module.warn("Mind the gap.")
module.exit_json(changed=True, diff={"prepared": "open TCP 10250"})
"""


def task(name, module, arguments=None, **keywords):
    return {"name": name, module if "." in module else f"ansible.builtin.{module}": arguments, **keywords}


def fail(message, **keywords):
    return task("Our check", "fail", {"msg": message}, **keywords)


def play(*tasks, name="Our play", hosts="fleet", **keywords):
    return {"name": name, "hosts": hosts, "gather_facts": False, "tasks": list(tasks), **keywords}


def call(entry, how="include_role", **keywords):
    return task("Call", how, {"name": "mixedfleet.kubeadm.sample", "tasks_from": entry}, **keywords)


NOTHING = task("Our note", "set_fact", {"noted": True})
ROLE_TASKS = {
    "main": [NOTHING],
    "fails": [task("Nest", "import_tasks", "fails_here.yml")],
    "fails_here": [fail("It broke inside.")],
    "hook": [task("Our hook", "include_tasks", "{{ hook }}"), NOTHING],
}


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("log")
    collection = folder / "ansible_collections/mixedfleet/kubeadm"
    for part in ("plugins", "meta"):
        shutil.copytree(REPOSITORY / part, collection / part)
    (collection / "plugins/modules/warn.py").write_text(WARNING_MODULE)

    def write(path, content):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump(content, sort_keys=False))
        return path

    for name, tasks in ROLE_TASKS.items():
        write(collection / f"roles/sample/tasks/{name}.yml", tasks)
    write(collection / "roles/sample/meta/argument_specs.yml", {"argument_specs": {"main": {"options": {"size": {}}}}})
    hook = write(folder / "hook.yml", [task("Your hook", "debug", {"msg": "hooked"})])
    local = {"ansible_connection": "local", "ansible_python_interpreter": sys.executable, "hook": str(hook)}
    inventory = {"fleet": {"hosts": dict.fromkeys(HOSTS), "vars": local}, "lost": {"hosts": {"gone": None}}}

    def start(plays, *arguments, ours=True, **environment):
        return run_locally(
            write((collection / "playbooks" if ours else folder) / "play.yml", plays),
            f"--inventory={write(folder / 'hosts.yml', inventory)}",
            *arguments,
            ANSIBLE_COLLECTIONS_PATH=str(folder),
            # So SSH to the host `gone` ends as it does when nothing answers, and reaches nothing.
            ANSIBLE_SSH_EXECUTABLE=str(no_ssh),
            **environment,
        )

    no_ssh = folder / "ssh"
    no_ssh.write_text("#!/bin/sh\necho 'No route to host' >&2\nexit 255\n")
    no_ssh.chmod(0o755)
    return start


def log_of(finished):
    return [line for line in finished.output.partition("PLAY RECAP")[0].splitlines() if line]


QUIET = [
    play(
        NOTHING,
        task("Our change", "set_fact", {"noted": True}, changed_when=True),
        task("Our loop", "set_fact", {"noted": True}, loop=[1, 2], when="item == 1"),
        call("main"),
        fail("Skipped.", when=False),
        fail("Ignored.", ignore_errors=True),
        fail("Ignored item.", ignore_errors=True, loop=[1]),
        {"block": [call("fails")], "rescue": [{"block": [call("fails", "import_role")], "rescue": [NOTHING]}]},
        task("Our text", "debug", {"msg": "Plan: nothing.\n  Really."}, run_once=True),
        task("Our list", "debug", {"msg": ["Wave 1", "  a-1"]}, run_once=True),
        task("Our mapping", "debug", {"msg": {"folder": "/b", "changes": ["x", "y"]}}, run_once=True),
        task("Our secret", "debug", {"msg": "sesame"}, no_log=True),
    ),
    play(NOTHING, hosts="nobody"),
    play(NOTHING, call("main"), strategy="free"),
]


def test_our_plays_show_only_their_messages_and_the_recap(run):
    finished = run(QUIET, ANSIBLE_DISPLAY_SKIPPED_HOSTS="true").succeeded()
    assert log_of(finished) == [
        "Plan: nothing.",
        "  Really.",
        "Wave 1",
        "  a-1",
        "folder: /b",
        "changes:",
        "  x",
        "  y",
    ]
    assert finished.changed == set(HOSTS)


def test_verbose_run_is_the_default_callbacks(run):
    ours, default = (run(QUIET[:2], "-v", "--limit=a-1", **environment) for environment in ({}, EVERY_TASK))
    assert ours.output == default.output
    assert "TASK [Our change]" in ours.output


def test_users_plays_are_shown_as_by_the_default_callback(run):
    yours = [play(NOTHING, task("Yours", "include_tasks", "{{ hook }}"), fail("No.", ignore_errors=True), fail("No!"))]
    ours, default = (run(yours, "--limit=a-1", ours=False, **environment) for environment in ({}, EVERY_TASK))
    assert ours.output == default.output
    assert "fatal: [a-1]" in ours.output


def test_users_task_file_is_shown_in_the_midst_of_our_role(run):
    lines = log_of(run([play(call("hook"))], "--limit=a-1").succeeded())
    assert [line.rstrip("* ") for line in lines] == [
        "TASK [mixedfleet.kubeadm.sample : Your hook]",
        "ok: [a-1] =>",
        "    msg: hooked",
    ]


def test_warnings_diffs_and_retries_are_shown(run):
    retried = task("Our wait", "set_fact", {"tries": 1}, until=False, retries=1, delay=0, ignore_errors=True)
    lines = log_of(run([play(task("Our step", "mixedfleet.kubeadm.warn"), retried)], "--diff", "--limit=a-1"))
    assert sorted(lines) == [
        "Our step (a-1):",
        "Our wait (a-1): not yet, at try 1.",
        "[WARNING]: Mind the gap.",
        "open TCP 10250",
    ]


def errors_of(run, *tasks):
    """Each task fails a play of its own for one host."""
    clear = task("Go on", "meta", "clear_host_errors")
    return log_of(run([play(each, clear) for each in tasks]))


def test_each_error_is_shown_once_and_as_it_was_written(run):
    only = {"when": "inventory_hostname == 'a-1'"}
    lines = errors_of(
        run,
        fail(f"a-1: {LOG_TAIL}", **only),
        task("Our command", "shell", "printf 'no \\033[2Jspace' >&2; echo data; exit 3", **only),
        fail("Item {{ item }} broke.", loop=[1, 2], **only),
        fail("sesame", no_log=True, **only),
        {"block": [call("fails")], "rescue": [fail("a-1: The rescue broke.")], **only},
        {"block": [NOTHING], "rescue": [NOTHING], "always": [call("fails")], **only},
    )
    # Ansible's own words for the exit code differ between its releases.
    assert [line for line in lines if "non-zero return code" not in line] == [
        *f"[ERROR]: a-1: {LOG_TAIL}".splitlines(),
        *("[ERROR]: Our command (a-1):", "no \\x1b[2Jspace"),
        *("[ERROR]: Our check (a-1):", "Item 1 broke.", "[ERROR]: Our check (a-1):", "Item 2 broke."),
        *("[ERROR]: Our check (a-1):", "The reason is hidden, since it may hold a secret (no_log)."),
        "[ERROR]: a-1: The rescue broke.",
        *("[ERROR]: Our check (a-1):", "It broke inside."),
    ]


def test_error_that_hosts_share_is_spelled_out_once(run):
    assert log_of(run([play(fail("No mirror."))], "--forks=1")) == [
        *("[ERROR]: Our check (a-1):", "No mirror."),
        "[ERROR]: a-2: it failed for the same reason as a-1.",
    ]


def test_unreachable_host_is_an_error_only_where_the_run_needs_it(run):
    ways = {"loop": ["gone"], "delegate_to": "{{ item }}", "run_once": True, "no_log": True}
    tried = task("Our try", "ping", ignore_unreachable=True, ignore_errors=True, **ways)
    lines = log_of(run([play(tried), play(task("Our need", "ping"), hosts="lost")]))
    assert lines[0] == "gone did not answer. The run goes on."
    assert lines[1].startswith("[ERROR]: gone: it is unreachable.")
    assert "No route to host" in "".join(lines[1:])


def test_failure_that_the_user_ignores_or_rescues_is_still_shown(run):
    ignored = call("fails", "import_role", ignore_errors=True)
    rescued = {"block": [call("fails")], "rescue": [NOTHING]}
    finished = run([play(ignored, rescued, call("main"))], "--limit=a-1", ours=False).succeeded()
    assert finished.output.count("It broke inside.") == 2
    assert "Validating arguments" not in finished.output
