"""A host's own setting that a job would drop, and the refusal that says how to keep it or let it go."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import reduce
from typing import Any
from urllib.parse import unquote

from ..inventory.yaml_snippets import as_yaml
from ..support.scrubber import REMOVED, Scrubber


@dataclass(frozen=True)
class Edit:
    # As kube_discard_host_edits lists it. Neither this nor `place` holds a value.
    name: str
    place: str
    # The variables that keep it, if any can.
    keeps: Mapping[str, Any] = field(default_factory=dict, repr=False)
    advice: str = ""


def is_given(value: Any) -> bool:
    """A line that was pasted with its secret still missing keeps nothing."""
    return value is not None and REMOVED not in unquote(str(value))


def problems(job: str, edits: Iterable[Edit], discarded: list[str]) -> list[str]:
    lost = [edit for edit in edits if edit.name not in discarded]
    if not lost:
        return []
    lines = [f"{job} would drop these settings of its own:", *dict.fromkeys(map(_described, lost))]
    variables = reduce(_joined, (edit.keeps for edit in lost))
    if variables:
        text = as_yaml({name: Scrubber().data(value) for name, value in variables.items()})
        secrets = f" Replace each {REMOVED} with the host's value, from a vault." if REMOVED in text else ""
        lines += [f"To keep them, add this to what its variables hold.{secrets}", text]
    names = list(dict.fromkeys([*discarded, *(edit.name for edit in lost)]))
    return [
        "\n".join([*lines, "To let go of those that are not kept:", f"kube_discard_host_edits: {json.dumps(names)}"])
    ]


def _described(edit: Edit) -> str:
    advice = edit.advice or ("" if edit.keeps else "No variable keeps it.")
    return f"  {edit.name}, in {edit.place}. {advice}".rstrip()


def _joined(first: Any, second: Any) -> Any:
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return {**first, **{key: _joined(first.get(key), value) for key, value in second.items()}}
    if isinstance(first, list) and isinstance(second, list):
        return [*first, *(item for item in second if item not in first)]
    return second
