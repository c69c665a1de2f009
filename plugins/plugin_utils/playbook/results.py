"""What a task's result says to a reader."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

# Where modules say why they failed. The rest of a result is data.
_EXPLANATIONS = ("msg", "reason", "failures", "stderr", "module_stderr", "module_stdout")


def debug_message(result: Mapping[str, Any]) -> str:
    return "\n".join(_lines(result.get("msg") or []))


def explanation(result: Mapping[str, Any]) -> str:
    if "censored" in result:
        return "The reason is hidden, since it may hold a secret (no_log)."
    text = ""
    for name in _EXPLANATIONS:
        part = "\n".join(_lines(result.get(name) or [])).strip()
        if part not in text:
            text += f"{part}\n"
    return text.rstrip() or "It gave no reason. Run the same command with -v to see its result."


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, part in value.items():
            lines = list(_lines(part))
            yield from [f"{name}: {lines[0]}"] if len(lines) == 1 else [f"{name}:", *(f"  {line}" for line in lines)]
    elif isinstance(value, list):
        for part in value:
            yield from _lines(part)
    else:
        yield str(value)
