"""Reads the Kubernetes objects of a file or folder."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...module_utils.workloads.findings import shown
from ...module_utils.workloads.templates import plain_kind
from .documents import Unreadable, documents

LARGEST = 50_000_000
_ENDINGS = (".yaml", ".yml", ".json")


@dataclass
class Manifests:
    # Each object, with the file that holds it.
    objects: list[tuple[dict[str, Any], str]] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def read_manifests(src: Path) -> Manifests:
    """One bad file does not hide the others."""
    found = Manifests()
    for path in _files_below(src, found.problems) if src.is_dir() else [src]:
        try:
            found.objects += [(manifest, str(path)) for manifest in _objects(documents(_content(path)))]
        except Unreadable as error:
            found.problems.append(f"{shown(str(path))} {error}")
    if not found.objects and not found.problems:
        where = f"no file ending in {', '.join(_ENDINGS)} with a" if src.is_dir() else "no"
        found.problems.append(f"{src} holds {where} Kubernetes object. Name manifests, each with apiVersion and kind.")
    return found


def _files_below(root: Path, problems: list[str]) -> Iterator[Path]:
    def note(error: OSError) -> None:
        problems.append(f"{shown(error.filename)} {_cannot_read(error)}")

    visited = set()
    for folder, folders, files in os.walk(root, onerror=note, followlinks=True):
        is_repeat = os.path.realpath(folder) in visited
        visited.add(os.path.realpath(folder))
        is_chart = "Chart.yaml" in files and "templates" in folders
        if is_chart and not is_repeat:
            problems.append(f"{shown(folder)} is a Helm chart. Check the output of `helm template` instead.")
        if is_chart or is_repeat:
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        yield from (Path(folder, name) for name in sorted(files) if name.lower().endswith(_ENDINGS) and name[0] != ".")


def _content(path: Path) -> bytes:
    try:
        size = path.stat().st_size
        if not path.is_file():
            raise Unreadable("is not a regular file. Save the manifests to a file, and name that.")
        if size > LARGEST:
            raise Unreadable(f"is larger than {LARGEST // 1_000_000} MB. Split it into smaller files.")
        return path.read_bytes()
    except OSError as error:
        raise Unreadable(_cannot_read(error)) from None


def _cannot_read(error: OSError) -> str:
    return f"cannot be read on the controller: {error.strerror}. Check the path and its permissions."


def _objects(document: Any, defaults: dict[str, Any] | None = None) -> Iterator[dict[str, Any]]:
    """Documents without a kind, such as a chart's values, are no objects."""
    if isinstance(document, list):
        for item in document:
            yield from _objects(item, defaults)
    elif isinstance(document, dict):
        manifest = {**(defaults or {}), **document}
        kind = manifest.get("kind")
        if isinstance(kind, str) and plain_kind(kind).endswith("list") and isinstance(manifest.get("items"), list):
            # The items of a list such as DeploymentList have no kind of their own.
            implied = {"kind": kind.removesuffix("List"), "apiVersion": manifest.get("apiVersion")}
            yield from _objects(manifest["items"], implied)
        elif isinstance(kind, str) and kind:
            yield manifest
        elif "apiVersion" in manifest and "spec" in manifest:
            raise Unreadable("holds an object without a kind. Add a line such as `kind: Deployment`.")
