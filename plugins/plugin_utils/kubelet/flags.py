"""A kubelet's flags, and what they make of its configuration."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils.three_way import Difference
from . import fields

# By name, without the dashes before it. A flag may be given several times.
Flags = dict[str, list[str]]

_HOLD_PAIRS = re.compile(r"(kube|system)Reserved|eviction(Hard|Soft|SoftGracePeriod|MinimumReclaim)|.*PolicyOptions")


def parsed(words: Iterable[str]) -> Flags:
    """kubeadm drops a flag that has no equals sign, so a switch gets its value."""
    pairs: list[list[str]] = []
    for word in words:
        if word.startswith("-") and not word[1:2].isdigit():
            pairs.append(word.lstrip("-").split("=", 1))
        elif pairs:
            pairs[-1][1:] = [" ".join([*pairs[-1][1:], word])]
    found: Flags = {}
    for name, *value in pairs:
        found.setdefault(name.replace("_", "-"), []).append(value[0] if value else "true")
    return found


def words_of(flags: Flags) -> list[str]:
    """In kubeadm's order."""
    return [f"--{name}={value}" for name in sorted(flags) for value in sorted(flags[name])]


def changes(old: Flags, new: Flags) -> list[Difference]:
    values = {name: [sorted(flags.get(name, ())) for flags in (old, new)] for name in sorted({*old, *new})}
    return [
        Difference((f"--{name}",), *(" and ".join(each) if each else None for each in pair))
        for name, pair in values.items()
        if pair[0] != pair[1]
    ]


def in_effect(configuration: Mapping[str, Any], flags: Flags) -> dict[str, Any]:
    """By field, or by --name for a flag that has none. A flag's value stays text, but for a switch or pairs."""
    found = {**fields.DEFAULTS, **{name: value for name, value in configuration.items() if value not in (None, "")}}
    for flag, values in flags.items():
        name = fields.field_of(flag) or f"--{flag}"
        if _HOLD_PAIRS.fullmatch(name):
            found[name] = dict(re.findall(r"([^=<,\s]+)\s*[=<]\s*([^,]*)", ",".join(values)))
        else:
            found[name] = {"true": True, "false": False}.get(values[-1], values[-1])
    return found
