"""The variables that choose updates."""

from __future__ import annotations

import re
import warnings
from dataclasses import dataclass
from typing import Any

from ...module_utils.settings import choice, seconds, setting, switch, text_list, whole_number

_KB = re.compile(r"(?:KB ?)?([0-9]{6,})", re.IGNORECASE)


def _categories(value: Any) -> list[str]:
    if not text_list(value):
        raise ValueError("is an empty list, which would choose no update. Name a category, or '*' for all.")
    return text_list(value)


def _patterns(value: Any) -> list[str]:
    """win_updates takes regular expressions, and a pasted title, with its brackets, is not one that matches it."""
    entries = text_list([value] if isinstance(value, int) else value)
    is_list = not isinstance(value, str) or value.lstrip().startswith("[") or all(map(_KB.fullmatch, entries))
    if not is_list and any(map(_KB.fullmatch, entries)):
        raise ValueError("mixes KB numbers and titles in one text, and a title may hold commas. Write a list.")
    return [pattern for entry in (entries if is_list else [value.strip()]) for pattern in _readings(entry)]


def _readings(entry: str) -> list[str]:
    if number := _KB.fullmatch(entry):
        return [f"KB{number[1]}(?![0-9])"]
    literal = re.sub(r"[][\\.*+?|{}()^$]", r"\\\g<0>", entry)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            re.compile(entry)
    except re.error:
        return [literal]
    return list(dict.fromkeys([literal, entry]))


def _rounds(value: Any) -> int:
    if whole_number(value) < 1:
        raise ValueError(f"is '{value}'. Write 1 or more.")
    return whole_number(value)


def _packages(value: Any) -> list[str]:
    for name in text_list(value):
        if not re.fullmatch(r"[A-Za-z0-9*?][A-Za-z0-9*?_.+-]*", name):
            raise ValueError(f"has '{name}'. Write names of packages with no version, such as openssl or 'linux-*'.")
    return text_list(value)


@dataclass(frozen=True)
class LinuxUpdateSettings:
    kube_linux_update_reject_list: list[str] = setting(_packages, [])
    kube_linux_update_timeout: int = setting(seconds, 2 * 3600)


@dataclass(frozen=True)
class UpdateSettings:
    kube_windows_update_categories: list[str] = setting(
        _categories, ["CriticalUpdates", "SecurityUpdates", "UpdateRollups"]
    )
    kube_windows_update_accept_list: list[str] = setting(_patterns, [])
    kube_windows_update_reject_list: list[str] = setting(_patterns, [])
    kube_windows_update_skip_optional: bool = setting(switch, True)
    kube_windows_update_server: str = setting(choice("default", "managed_server", "windows_update"), "default")
    kube_windows_update_rounds: int = setting(_rounds, 5)
    kube_windows_update_timeout: int = setting(seconds, 4 * 3600)
