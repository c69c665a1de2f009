"""Compares two fleets, each described as nested mappings."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any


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
        if ours.get(path) != right.get(path)
    ]
