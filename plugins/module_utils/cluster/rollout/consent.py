"""Settings by which an operator accepts a loss: for everything, or for the namespaces and names that they list."""

from __future__ import annotations

import re
from typing import Any, Iterable, List, Union

from ...settings import switch, text_list

Consent = Union[bool, List[str]]
NO_CONSENT: Consent = False


def consent(value: Any) -> Consent:
    try:
        return switch(value)
    except ValueError:
        entries = text_list(value)
    for entry in entries:
        if not re.fullmatch(r"[a-z0-9-]+(/[a-z0-9.-]+)?", entry):
            raise ValueError(f"holds '{entry}'. Write true, false, or a list such as [build, shop/web].")
    return entries


def covers(given: Consent, namespace: str, *names: str) -> bool:
    if isinstance(given, bool):
        return given
    return namespace in given or any(f"{namespace}/{name}" in given for name in names)


def line_to_paste(variable: str, given: Iterable[Consent], missing: Iterable[str]) -> str:
    """-e replaces what the inventory gives, so its lists are repeated. `missing` must name what a true covered."""
    kept = [entry for entries in given if isinstance(entries, list) for entry in entries]
    return f"-e {variable}={','.join(sorted({*kept, *missing}))}"
