"""Ansible puts a validation task before an entry point that has an argument spec. Preflight checks more, and better."""

from pathlib import Path

import yaml

REPOSITORY = Path(__file__).resolve().parents[2]
SPECIFIED = {
    path.parts[-3]: set(yaml.safe_load(path.read_text())["argument_specs"])
    for path in REPOSITORY.glob("roles/*/meta/argument_specs.yml")
}


def role_calls(tasks):
    for task in tasks or []:
        for key, value in task.items():
            if key.endswith(("import_role", "include_role")):
                yield value
            elif key in ("pre_tasks", "tasks", "post_tasks", "block", "rescue", "always"):
                yield from role_calls(value)


def is_validated(call):
    # A role named by a variable is a host's own.
    roles = ["linux_node", "windows_node"] if "{{" in call["name"] else [call["name"].rpartition(".")[2]]
    entry_point = call.get("tasks_from", "main").removesuffix(".yml")
    return call.get("rolespec_validate", True) and any(entry_point in SPECIFIED[role] for role in roles)


def test_no_playbook_runs_a_validation_task():
    paths = [*REPOSITORY.glob("playbooks/*.yml"), *REPOSITORY.glob("roles/*/tasks/*.yml")]
    calls = [(path, call) for path in paths for call in role_calls(yaml.safe_load(path.read_text()))]
    assert calls
    assert [(path, call) for path, call in calls if is_validated(call)] == [], "Add `rolespec_validate: false`."


def test_every_spec_is_of_an_entry_point_that_exists():
    files = [REPOSITORY / f"roles/{role}/tasks/{name}.yml" for role, names in SPECIFIED.items() for name in names]
    assert [path for path in files if not path.exists() and path.stem != "variables"] == []
