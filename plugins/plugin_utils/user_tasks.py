"""The task file that run-drained.yml runs."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ..module_utils.cluster.rollout.settings import task_file
from ..module_utils.settings import setting

_OF_A_PLAY = ("hosts", "import_playbook", "ansible.builtin.import_playbook")
# Each would take hosts out of the play that has to return their nodes to service.
_ENDINGS = ("end_play", "end_host", "end_batch")


@dataclass(frozen=True)
class TaskSettings:
    kube_tasks: str = setting(task_file, "")


def task_problems(document: Any) -> Iterator[str]:
    """Each continues a sentence about the file. The rest is for Ansible to find."""
    if not document:
        yield "which holds no task."
    elif not isinstance(document, list) or not all(isinstance(task, Mapping) for task in document):
        yield "which is not a list of tasks. Begin each with a dash, as in a role's tasks/main.yml."
    elif any(key in _OF_A_PLAY for task in document for key in task):
        yield "which is a playbook. Put only the tasks in it, and choose hosts with --limit."
    else:
        for ending in sorted(set(_metas(document)).intersection(_ENDINGS)):
            yield f"whose `meta: {ending}` would leave a node drained. Use `when` to pass tasks over."


def _metas(tasks: Any) -> Iterator[str]:
    for task in tasks if isinstance(tasks, list) else ():
        for key, value in task.items() if isinstance(task, Mapping) else ():
            if key in ("block", "rescue", "always"):
                yield from _metas(value)
            elif str(key).rpartition(".")[2] == "meta":
                yield str(value)
