"""The three-way merge of a document: what is there, what the inventory sets, and the record of what we set before.

A setting is a path to a leaf. An item of one of kubeadm's named lists is a leaf too, with its name as the last key,
and its value is the list of the items that have that name. None stands for a setting that is absent.
"""

from __future__ import annotations

import copy
import json
from dataclasses import dataclass, field
from typing import Any, Dict, Iterator, List, Mapping, Sequence, Tuple

from .durations import go_seconds

Path = Tuple[str, ...]

_NAMED_LISTS = ("extraArgs", "extraEnvs", "extraVolumes", "kubeletExtraArgs")
# Each member is its own name, so that the names which others put there stay.
_SETS = ("certSANs", "serverCertSANs", "peerCertSANs")


@dataclass(frozen=True)
class Entry:
    """A setting that we have applied, and the value that comes back when it is dropped."""

    path: Path
    replaced: Any = None


@dataclass(frozen=True)
class Difference:
    path: Path
    old: Any = None
    new: Any = None

    def __str__(self) -> str:
        if _is_in(self.path, _SETS):
            return f"{'.'.join(self.path[:-1])}: {'add' if self.new else 'remove'} {self.path[-1]}"
        return f"{'.'.join(self.path)}: {self._shown(self.old)} -> {self._shown(self.new)}"

    def _shown(self, value: Any) -> str:
        if value is None:
            return "unset"
        if _is_in(self.path, _NAMED_LISTS):
            rests = [{key: part for key, part in item.items() if key != "name"} for item in _mappings(value)]
            return " and ".join(_text(rest["value"] if list(rest) == ["value"] else rest) for rest in rests)
        return _text(value)


@dataclass(frozen=True)
class Merge:
    document: Dict[str, Any] = field(default_factory=dict)
    record: List[Entry] = field(default_factory=list)
    differences: List[Difference] = field(default_factory=list)

    @property
    def paths(self) -> list[Path]:
        """The settings that are set, or are being taken back."""
        return list(dict.fromkeys([*(entry.path for entry in self.record), *(each.path for each in self.differences)]))


def merge(
    there: Mapping[str, Any],
    sets: Mapping[str, Any],
    record: Sequence[Entry] = (),
    defaults: Mapping[str, Any] | None = None,
    *,
    is_our_build: bool = True,
) -> Merge:
    """`defaults` is the document as a build with nothing set gives it.

    In a build of ours, a setting that is in effect before it is on record came from that very inventory, so what it
    replaced is the default. In anyone else's, we have applied nothing, and there is nothing to take back.
    """
    wanted, defaults = leaves(sets), defaults or {}
    replaced = {tuple(entry.path): entry.replaced for entry in record}
    for path, value in wanted.items():
        if path not in replaced:
            found = value_at(there, path)
            replaced[path] = value_at(defaults, path) if is_our_build and same(found, value) else found
    values = {**{path: value for path, value in replaced.items() if path not in wanted}, **wanted}
    differences = [
        Difference(path, value_at(there, path), value)
        for path, value in values.items()
        if not same(value_at(there, path), value)
    ]
    changed = {each.path for each in differences}
    # All of a list's items are put anew, which leaves them in the inventory's order.
    lists = {path[:-1] for path in changed if _is_in(path, _NAMED_LISTS + _SETS)}
    put = {path: value for path, value in values.items() if path in changed or (path in wanted and path[:-1] in lists)}
    return Merge(
        with_values(there, put, defaults), [Entry(path, replaced[path]) for path in sorted(wanted)], differences
    )


def leaves(document: Mapping[str, Any]) -> dict[Path, Any]:
    return dict(_leaves(document, ()))


def with_values(document: Mapping[str, Any], values: Mapping[Path, Any], like: Mapping[str, Any]) -> dict[str, Any]:
    """None takes a setting out, and with it a mapping that is then empty, unless `like` has that."""
    result = copy.deepcopy(dict(document))
    for path, value in values.items():
        _put(result, path, copy.deepcopy(value), like)
    return result


def without(document: Mapping[str, Any], paths: Sequence[Path]) -> dict[str, Any]:
    return with_values(document, {path: None for path in paths if value_at(document, path) is not None}, {})


def value_at(document: Any, path: Sequence[str]) -> Any:
    for depth, key in enumerate(path):
        if depth and path[depth - 1] in _NAMED_LISTS + _SETS and isinstance(document, list):
            document = [item for item in document if _name(item) == key] or None
        else:
            document = document.get(key) if isinstance(document, Mapping) else None
    return document


def same(one: Any, other: Any) -> bool:
    """kubeadm writes a duration in its own way, and leaves out an item's empty fields."""
    if isinstance(one, str) and isinstance(other, str):
        return one == other or (go_seconds(one) is not None and go_seconds(one) == go_seconds(other))
    if isinstance(one, list) and isinstance(other, list):
        return list(map(_filled, one)) == list(map(_filled, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)


def _leaves(value: Any, path: Path) -> Iterator[tuple[Path, Any]]:
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, (*path, str(key)))
    elif isinstance(value, list) and path[-1] in _NAMED_LISTS + _SETS:
        for name in dict.fromkeys(map(_name, value)):
            items = [item for item in value if _name(item) == name]
            yield (*path, name), items[:1] if path[-1] in _SETS else items
    elif value is not None:
        yield path, value


def _put(parent: dict[str, Any], path: Path, value: Any, defaults: Any) -> None:
    key, rest, default = path[0], path[1:], value_at(defaults, path[:1])
    if len(rest) == 1 and key in _NAMED_LISTS + _SETS and not isinstance(value or [], (str, int, float)):
        items = parent[key] if isinstance(parent.get(key), list) else []
        value = [*(item for item in items if _name(item) != rest[0]), *(value or [])] or None
    elif rest:
        inner = parent[key] if isinstance(parent.get(key), dict) else {}
        _put(inner, rest, value, default)
        value = inner if inner or isinstance(default, Mapping) else None
    if value is None and not (isinstance(defaults, Mapping) and key in defaults and default is None):
        parent.pop(key, None)
    else:
        parent[key] = value


def _is_in(path: Sequence[str], lists: Sequence[str]) -> bool:
    return len(path) > 1 and path[-2] in lists


def _name(item: Any) -> str:
    return str(item.get("name") if isinstance(item, Mapping) else item)


def _mappings(value: Any) -> list[Mapping[str, Any]]:
    items = value if isinstance(value, list) else [value]
    return [item if isinstance(item, Mapping) else {"value": item} for item in items]


def _filled(item: Any) -> Any:
    return {key: part for key, part in item.items() if part} if isinstance(item, Mapping) else item


def _text(value: Any) -> str:
    return value if isinstance(value, str) and value else json.dumps(value, default=str)
