"""Compares two fleets, each described as nested mappings."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

import yaml

# A running kubelet has no more use for these flags, so a change to them restarts none.
_ONLY_AT_REGISTRATION = re.compile(
    r" (started with|running|kubelet arguments)\b.* --(node-labels|register-with-taints)="
)

# kubeadm writes this flag only at a join, and the kubelet asks containerd for the pause image instead.
_WITHOUT_EFFECT = "--pod-infra-container-image="


@cache
def parsed(name: str, text: str) -> Any:
    """By meaning where the format is known, and otherwise by line."""
    if name.endswith(".toml"):
        return tomllib.loads(text)
    if name.endswith((".yaml", ".json", ".conflist")):
        return by_flag(yaml.load(text, yaml.CSafeLoader))
    return dict.fromkeys(re.split(r'\r?\n|[ "](?=--)|"$', text, flags=re.MULTILINE), True)


def by_flag(part: Any) -> Any:
    """The order of a command's flags, and of a certificate's names, means nothing."""
    if isinstance(part, dict):
        return {
            key: dict.fromkeys(item, True) if key in ("command", "certSANs") and item else by_flag(item)
            for key, item in part.items()
        }
    return list(map(by_flag, part)) if isinstance(part, list) else part


def _is_named(items: list[Any]) -> bool:
    names = [item.get("name") if isinstance(item, Mapping) else None for item in items]
    return None not in names and len(set(names)) == len(names)


def leaves(part: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    """What is empty counts as absent, and the order of items with names does not count."""
    if isinstance(part, list) and _is_named(part):
        part = {item["name"]: item for item in part}
    if isinstance(part, Mapping):
        for key, item in part.items():
            yield from leaves(item, f"{path} {key}".lstrip())
    elif part is not None:
        yield path, part


def differences(changed: Any, built: Any) -> list[str]:
    ours, right = dict(leaves(changed)), dict(leaves(built))
    return [
        f"{path}: {ours.get(path, 'nothing')!s:.200}, but a build has {right.get(path, 'nothing')!s:.200}"
        for path in sorted(ours.keys() | right.keys())
        if ours.get(path) != right.get(path) and not _ONLY_AT_REGISTRATION.search(path) and _WITHOUT_EFFECT not in path
    ]
