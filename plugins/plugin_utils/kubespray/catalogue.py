"""kubespray's variables, each with the values that leave it at its default. tools/kubespray_variables.py lists them."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

from ...module_utils.settings import from_json, switch

FILE = Path(__file__).with_name("variables.json")
_LONGEST_SPELLING = 40


@cache
def defaults() -> dict[str, list[str]]:
    """By name, as `spelling` gives them. A variable that kubespray only reads if it is defined has none."""
    found: dict[str, list[str]] = json.loads(FILE.read_bytes())["defaults"]
    return found


def spelling(value: Any) -> str:
    """One short text for all the ways to write a value. A template stays one, and a vault stays shut."""
    plain = _plain(from_json(value))
    text = plain if isinstance(plain, str) else json.dumps(plain, sort_keys=True)
    if len(text) > _LONGEST_SPELLING or "{" in text.removeprefix("{}"):
        return f"#{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:10]}"
    return text


def is_default(name: str, value: Any) -> bool:
    """As for our own variables, an empty value means the default."""
    known, written = defaults()[name], spelling(value)
    if {"true", "false"}.intersection(known):
        written = {True: "true", False: "false", None: written}[as_switch(written)]
    return written in known or not written or (written in ("[]", "{}") and set(known) <= {"", "[]", "{}"})


def as_switch(value: Any) -> bool | None:
    try:
        return switch(value)
    except ValueError:
        return None


def is_vaulted(value: Any) -> bool:
    return type(value).__name__ in ("EncryptedString", "AnsibleVaultEncryptedUnicode")


def _plain(value: Any) -> Any:
    if is_vaulted(value):
        return "!vault"
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    text = "" if value is None else " ".join(str(value).split())
    return text.lower() if text in ("True", "False") else text.rstrip("/") or text
