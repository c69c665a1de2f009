"""Carries dataclasses across tasks as JSON, since Ansible's workers share no memory.

Fields are annotated with typing's List, Dict, Tuple and Optional, which Python 3.8 can evaluate.
"""

from __future__ import annotations

import dataclasses
from functools import lru_cache
from typing import Any, Callable, Mapping, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from .release.versions import Version

Record = TypeVar("Record")
_PLAIN = frozenset((str, int, float, bool, type(None)))


def dump(value: Any) -> Any:
    kind: Any = type(value)
    if kind in _PLAIN:
        return value
    if isinstance(value, (list, tuple)):
        return [dump(item) for item in value]
    if isinstance(value, Version):
        return str(value)
    if dataclasses.is_dataclass(value):
        value = {name: getattr(value, name) for name in _field_names(kind)}
    elif not isinstance(value, Mapping):
        return value
    return {key: item if type(item) in _PLAIN else dump(item) for key, item in value.items()}


def load(kind: type[Record], data: Mapping[str, Any]) -> Record:
    """Keys that the dataclass lacks are ignored, and fields that the data lacks keep their defaults."""
    return cast("Record", _convert(kind, data))


@lru_cache(maxsize=None)
def _field_names(kind: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(kind)]


def _convert(kind: Any, value: Any) -> Any:
    return None if value is None else _converter(kind)(value)


@lru_cache(maxsize=None)
def _converter(kind: Any) -> Callable[[Any], Any]:
    """Each type is looked at once, since a large fleet has a million values."""
    if kind is Version:
        return Version.parse
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return _record_converter(kind)
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is Union or type(None) in arguments:
        return _converter(arguments[0])
    if origin in (list, tuple):
        return lambda items: origin([_convert(arguments[0], item) for item in items])
    if origin is dict:
        return lambda items: {str(key): _convert(arguments[1], item) for key, item in items.items()}
    return lambda value: value


def _record_converter(kind: Any) -> Callable[[Any], Any]:
    hints, names = get_type_hints(kind), _field_names(kind)
    nested = [(name, hints[name]) for name in names if hints[name] not in _PLAIN]

    def convert(data: Any) -> Any:
        values = {name: data[name] for name in names if name in data}
        for name, inner in nested:
            if name in values:
                values[name] = _convert(inner, values[name])
        return kind(**values)

    return convert
