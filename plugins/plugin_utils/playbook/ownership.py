"""Tells this collection's plays and tasks from the user's, and the failures that they expect from real ones."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ansible.playbook.block import Block

_COLLECTION = Path(__file__).resolve().parents[3]


def is_ours(entry: Any) -> bool:
    """Of a play or a task. The file decides, since a user's task file that we include counts as part of our role."""
    # Ansible makes up the task that validates a role's arguments, so no file holds it.
    if getattr(entry, "action", "") == "ansible.builtin.validate_argument_spec" and entry._role:
        return _is_our_file(entry._role._role_path)
    return _is_our_file(entry.get_path().rpartition(":")[0])


@functools.cache
def _is_our_file(path: str) -> bool:
    return any(Path(path).resolve().is_relative_to(_COLLECTION / folder) for folder in ("playbooks", "roles"))


def is_rescued(task: Any) -> bool:
    """Ansible tells a callback of a failure before the rescue, and not that one follows."""
    return bool(_rescue_of(task))


def is_rescued_by_us(task: Any) -> bool:
    rescue = _rescue_of(task)
    return bool(rescue) and all(map(is_ours, _tasks(rescue)))


def _rescue_of(task: Any) -> list[Any]:
    lineage = list(_lineage(task))
    ids = {entry._uuid for entry in lineage}
    for block in lineage:
        if isinstance(block, Block) and block.rescue and any(each._uuid in ids for each in _tasks(block.block)):
            return list(block.rescue)
    return []


def user_sets(task: Any, keyword: str) -> bool:
    """Whether our task has a keyword such as ignore_errors from the user's play, or from their call of our role."""
    callers = [entry for entry in _lineage(task) if not isinstance(entry, Block)]
    users = [entry for entry in (*callers, task.get_play()) if not is_ours(entry)]
    return any(getattr(entry, keyword) for entry in (*users, task._role) if entry)


def _lineage(entry: Any) -> Iterator[Any]:
    while entry is not None:
        yield entry
        entry = entry._parent


def _tasks(entries: Iterable[Any]) -> Iterator[Any]:
    for entry in entries:
        yield from _tasks([*entry.block, *entry.rescue, *entry.always]) if isinstance(entry, Block) else [entry]
