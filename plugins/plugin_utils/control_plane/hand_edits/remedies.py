"""Says what was edited, and writes the patches that keep it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import yaml

from ....module_utils.linux import paths
from ...inventory.yaml_snippets import as_yaml
from ...support.scrubber import REMOVED, Scrubber
from .kubelet import KUBELET
from .manifests import Edit
from .pod_trees import Flag, Item, Key, as_data, main_container, pod_in
from .preview import kept_patches

Patch = dict[str, Any]

_NAMES_A_FILE = re.compile(r"--[\w-]+=(/[\w.-]+){2,}")


def described(edit: Edit) -> str:
    key = edit.place[-1]
    where = paths.KUBELET_CONFIG if edit.component == KUBELET else f"{paths.MANIFESTS}/{edit.component}.yaml"
    if isinstance(key, Flag):
        present, planned = (" ".join(masked(_words(key, values))) for values in (edit.present, edit.planned))
    else:
        inner = edit.place[3:] if edit.place[:3] == main_container(edit.component) else edit.place
        name = "".join(f"[{part.value}]" if isinstance(part, Item) else f".{part}" for part in inner).lstrip(".")
        present, planned = (
            "" if value is None else f"{name}: {json.dumps(_shown(edit, value), default=str)}"
            for value in (edit.present, edit.planned)
        )
    if present and planned:
        return f"{where} has {present}, where kubeadm writes {planned}"
    return f"{where} has {present}" if present else f"{where} lacks {planned}"


def is_patchable(edit: Edit) -> bool:
    """A patch of the component's image, or of its whole container, would hold it at this version."""
    return (*main_container(edit.component), "image")[: len(edit.place)] != edit.place


def repository_setting(edit: Edit) -> str | None:
    repository, slash, name = str(edit.present).rpartition("/")
    if edit.place[-1] != "image" or not slash or name != edit.component:
        return None
    return f"{'etcd.local.' if edit.component == 'etcd' else ''}imageRepository: {repository}"


def patches_for(edits: Sequence[Edit], planned: Mapping[str, str]) -> Iterator[Patch]:
    for component in dict.fromkeys(edit.component for edit in edits):
        own = [edit for edit in edits if edit.component == component]
        flags = [edit for edit in own if isinstance(edit.place[-1], Flag)]
        others = [edit for edit in own if edit not in flags]
        if flags:
            yield {"target": component, "type": "json", "patch": _operations(flags, planned[component])}
        if others:
            yield {"target": component, "patch": _strategic(others)}


def patches_in(files: Mapping[str, str]) -> Iterator[Patch]:
    """The items of kubeadm_patches that these files were written from."""
    for name, text in kept_patches(files).items():
        parts = re.fullmatch(r"(?P<target>[a-z-]+)[0-9]+.*\+(?P<type>[a-z]+)\.json", name)
        if parts:
            yield {**parts.groupdict(), "patch": yaml.safe_load(text)}


def to_paste(patches: Sequence[Patch]) -> str:
    text = as_yaml({"kubeadm_patches": masked(patches)})
    advice = f"Replace each {REMOVED} with the value in the host's file, from a vault.\n" if REMOVED in text else ""
    return advice + text


def masked(value: Any, name: str = "") -> Any:
    if isinstance(value, Mapping):
        named = {"value": str(value["name"])} if "name" in value else {}
        return {key: masked(item, named.get(key) or key) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [masked(item) for item in value]
    if not isinstance(value, str) or _NAMES_A_FILE.fullmatch(value):
        return value
    prefix = f"{name}=" if name and not value.startswith("--") else ""
    return Scrubber().text(prefix + value).removeprefix(prefix)


def _shown(edit: Edit, value: Any) -> Any:
    """A variable's value is judged by the variable's name."""
    *_above, parent, key = (None, *edit.place)
    if isinstance(value, dict) and any(isinstance(inner, Flag) for inner in value):
        value = [word for flag, values in value.items() for word in _words(flag, values)]
    return masked(as_data(value), str(parent.value if isinstance(parent, Item) and key == "value" else key))


def _words(flag: Flag, values: Sequence[str] | None) -> list[str]:
    return [f"--{flag.name}={value}" for value in values or ()]


def _operations(edits: Sequence[Edit], planned: str) -> list[Patch]:
    """A strategic patch would replace the whole command, and so keep this release's flags for ever."""
    component = edits[0].component
    containers = pod_in(component, planned)["spec"]["containers"]
    number = [container["name"] for container in containers].index(component)
    command, path = containers[number]["command"], f"/spec/containers/{number}/command"
    wanted = {key: edit.present for edit in edits if isinstance(key := edit.place[-1], Flag)}
    operations: list[Patch] = []
    for index, word in reversed(list(enumerate(command))):
        flag = Flag(word.lstrip("-").partition("=")[0])
        # etcd's flags change places between releases, and its last value counts anyway.
        if flag in wanted and (component != "etcd" or not wanted[flag]):
            place = {"path": f"{path}/{index}"}
            operations += [{"op": "test", **place, "value": word}, {"op": "remove", **place}]
    added = [word for flag, values in wanted.items() for word in _words(flag, values)]
    return [*operations, *({"op": "add", "path": f"{path}/-", "value": word} for word in added)]


def _strategic(edits: Sequence[Edit]) -> Any:
    tree: dict[Key, Any] = {}
    if any(edit.place[:2] == ("spec", "containers") for edit in edits):
        # Named first, it stays the first container, which is the one that kubeadm and the health gate look at.
        tree = {"spec": {"containers": {main_container(edits[0].component)[-1]: {}}}}
    for edit in edits:
        branch = tree
        for key in edit.place[:-1]:
            branch = branch.setdefault(key, {})
        is_deleted_item = edit.present is None and isinstance(edit.place[-1], Item)
        branch[edit.place[-1]] = {"$patch": "delete"} if is_deleted_item else edit.present
    return as_data(tree)
