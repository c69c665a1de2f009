"""Filters by which playbooks read the table of jobs, and a job's look adds its steps."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..module_utils.names import COLLECTION
from ..module_utils.records import dump, load
from ..plugin_utils.fleet.host import WITHOUT_DRIFT, PlanStep
from ..plugin_utils.fleet.jobs import JOBS, TASK_FILES


def job(name: str) -> dict[str, Any]:
    row = JOBS[name]
    plain = {key: dump(value) for key, value in vars(row).items() if not callable(value)}
    files = {key: _task_file(getattr(row, key)) for key in TASK_FILES}
    return {**plain, **files, "converges": row.converges, "compares_settings": row.compares_settings}


def _task_file(path: str) -> dict[str, str]:
    role, dummy, file = path.partition("/")
    return {"role": "" if role in ("", "node") else f"{COLLECTION}.{role}", "file": file}


def without_drift(host: Mapping[str, Any]) -> dict[str, Any]:
    return {**host, **WITHOUT_DRIFT}


def with_steps(host: Mapping[str, Any], steps: Sequence[Mapping[str, Any]], **more: Any) -> dict[str, Any]:
    return {**host, "steps": [*host.get("steps", ()), *(dump(load(PlanStep, step)) for step in steps)], **more}


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {"job": job, "without_drift": without_drift, "with_steps": with_steps}
