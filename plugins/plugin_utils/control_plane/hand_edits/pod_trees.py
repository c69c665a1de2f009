"""A static pod as nested mappings, in which neither layout nor the order of flags and of named items counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

import yaml

from ....module_utils.errors import Refusal
from ....module_utils.linux import paths

# The field by which a strategic merge patch tells the items of each list apart.
MERGE_KEYS = {
    **dict.fromkeys(("containers", "initContainers", "env", "volumes", "imagePullSecrets"), "name"),
    "volumeMounts": "mountPath",
    "ports": "containerPort",
    "hostAliases": "ip",
}


class Item(NamedTuple):
    """The key of one item of a list."""

    field: str
    value: Any


@dataclass(frozen=True)
class Flag:
    """The key of a flag's values."""

    name: str


Key = str | Item | Flag
Place = tuple[Key, ...]


@cache
def pod_in(component: str, text: str) -> dict[str, Any]:
    try:
        pod = next(yaml.safe_load_all(text), None)
    except yaml.YAMLError:
        pod = None
    if not isinstance(pod, dict) or not isinstance(at(pod, ("spec", "containers")), list):
        raise Refusal(f"{paths.MANIFESTS}/{component}.yaml does not hold a pod in YAML. Correct it.")
    return pod


def main_container(component: str) -> Place:
    return ("spec", "containers", Item("name", component))


def tree_of(component: str, pod: Mapping[str, Any]) -> dict[Key, Any]:
    """The component's image has no tag here, since an upgrade is meant to change that."""
    tree: dict[Key, Any] = _branch("", {key: pod.get(key) for key in ("metadata", "spec")})
    container = at(tree, main_container(component))
    if isinstance(container, dict):
        container["image"] = split_image(str(container.get("image")))[0]
        command = container.get("command")
        if isinstance(command, list) and command[:1] == [component]:
            container["command"] = flags_of(component, command)
    return tree


def at(tree: Any, place: Place) -> Any:
    """None where there is nothing."""
    for key in place:
        tree = tree.get(key) if isinstance(tree, dict) else None
    return tree


def as_data(tree: Any) -> Any:
    """Back to the lists and mappings of a manifest."""
    if not isinstance(tree, dict):
        return tree
    if any(isinstance(key, Item) for key in tree):
        return [{key.field: key.value, **as_data(item)} for key, item in tree.items()]
    return {key: as_data(value) for key, value in tree.items()}


def split_image(image: str) -> tuple[str, str]:
    repository, colon, tag = image.partition("@")[0].rpartition(":")
    return (repository, tag) if colon and "/" not in tag else (image.partition("@")[0], "")


def _branch(name: str, value: Any) -> Any:
    field = MERGE_KEYS.get(name)
    if field and isinstance(value, list) and all(isinstance(item, dict) and field in item for item in value):
        return {Item(field, item[field]): _branch("", item) for item in value}
    if not isinstance(value, Mapping):
        return value
    branches = {key: _branch(key, item) for key, item in value.items()}
    return {key: item for key, item in branches.items() if item not in (None, [], {}) or key == "emptyDir"}


def flags_of(component: str, command: Sequence[Any]) -> dict[Flag, list[str]]:
    flags: dict[Flag, list[str]] = {}
    words = list(map(str, command[1:]))
    while words:
        name, sign, value = words.pop(0).lstrip("-").partition("=")
        if not sign:
            value = words.pop(0) if words and not words[0].startswith("-") else "true"
        # etcd takes a flag's last value. The others may add them up.
        earlier = [] if component == "etcd" else flags.get(Flag(name), [])
        flags[Flag(name)] = [*earlier, value]
    return flags
