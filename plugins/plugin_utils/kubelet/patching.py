"""What kubeadm's patches make of a KubeletConfiguration. It has no list that a strategic patch would merge."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from typing import Any

import yaml

from ...module_utils.errors import Refusal
from ...module_utils.three_way import Path, value_at
from ..own_settings.trees import tree_of
from .document import Document, plain

TARGET = "kubeletconfiguration"
_FILE_NAME = re.compile(rf"{TARGET}[^.+]*(\+(strategic|merge|json))?\.(json|yaml)")
_DIRECTIVE = "$patch"


def patched(document: Mapping[str, Any], files: Mapping[str, str]) -> Document:
    """`files` are a folder's texts by name."""
    result = plain(document)
    for name in sorted(filter(_FILE_NAME.fullmatch, files)):
        try:
            for patch in filter(None, yaml.safe_load_all(files[name])):
                result = _operated(result, patch) if isinstance(patch, list) else overlaid(result, patch)
        except (yaml.YAMLError, LookupError, TypeError, ValueError, AttributeError):
            raise Refusal(
                f"The patch {name} does not fit the kubelet's configuration. "
                "Correct it in kubeadm_patches, or on the host if it is a file of your own."
            ) from None
    return result


def overlaid(document: Any, patch: Mapping[str, Any]) -> Document:
    """A merge patch, in which None takes a setting out."""
    result = dict(document) if isinstance(document, Mapping) and _DIRECTIVE not in patch else {}
    for key, value in patch.items():
        if value is None or key == _DIRECTIVE or (isinstance(value, Mapping) and value.get(_DIRECTIVE) == "delete"):
            result.pop(key, None)
        else:
            result[key] = overlaid(result.get(key), value) if isinstance(value, Mapping) else value
    return result


def patch_for(wanted: Mapping[str, Any], paths: Iterable[Path]) -> Document:
    """The merge patch that gives these settings as `wanted` has them, and leaves no empty mapping that it lacks."""
    values: dict[Path, Any] = {}
    for path in sorted(paths):
        above = [path[:length] for length in range(1, len(path) + 1)]
        if values.keys().isdisjoint(above):
            top = next((each for each in above if value_at(wanted, each) is None), path)
            values[top] = value_at(wanted, top)
    return tree_of(values)


def paths_of(patch: Any, above: Path = ()) -> Iterator[Path]:
    """The settings that a patch sets or takes out. Of a list, that is the whole."""
    if isinstance(patch, list) and not above:
        changing = (item for item in patch if isinstance(item, Mapping) and item.get("op") != "test")
        pointers = (item[key] for item in changing for key in ("path", "from")[: 1 + (item.get("op") == "move")])
        paths = (tuple(takewhile(lambda key: key != "-" and not key.isdigit(), _keys(each))) for each in pointers)
        yield from filter(None, paths)
    elif isinstance(patch, Mapping) and not (above and _DIRECTIVE in patch):
        for key, value in patch.items():
            if (*above, key) not in (("apiVersion",), ("kind",), (_DIRECTIVE,)):
                yield from paths_of(value, (*above, str(key)))
    elif above:
        yield above


def paths_in(text: str) -> list[Path]:
    """Of a patch's file. One that is damaged sets nothing."""
    try:
        return [path for patch in yaml.safe_load_all(text) for path in paths_of(patch)]
    except (yaml.YAMLError, KeyError):
        return []


def _keys(pointer: object) -> list[str]:
    return [key.replace("~1", "/").replace("~0", "~") for key in str(pointer).split("/")[1:]]


def _operated(document: Document, operations: list[Any]) -> Document:
    """A JSON patch. As in kubeadm, a key that is replaced need not be there."""
    for operation in operations:
        verb, value = operation["op"], operation.get("value")
        if verb in ("copy", "move"):
            parent, key = _place(document, operation["from"])
            value = parent.pop(key) if verb == "move" else plain({"": parent[key]})[""]
        parent, key = _place(document, operation["path"])
        if verb not in ("add", "copy", "move", "remove", "replace", "test"):
            raise ValueError(verb)
        if verb == "test":
            if (parent.get(key) if isinstance(parent, dict) else parent[key]) != value:
                raise ValueError(verb)
        elif verb == "remove":
            parent.pop(key, *[None] * isinstance(parent, dict))
        elif isinstance(parent, list) and verb != "replace":
            parent.insert(key, value)
        else:
            parent[key] = value
    return document


def _place(document: Document, pointer: object) -> tuple[Any, Any]:
    """Before a cluster exists, the mappings that kubeadm always writes are not there yet."""
    *above, last = _keys(pointer)
    parent: Any = document
    for key in above:
        parent = parent[int(key)] if isinstance(parent, list) else parent.setdefault(key, {})
    return parent, (len(parent) if last == "-" else int(last)) if isinstance(parent, list) else last
