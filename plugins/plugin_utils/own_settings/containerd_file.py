"""Finds what somebody set in a config.toml that ours is about to replace, on either system."""

from __future__ import annotations

import ntpath
import posixpath
import re
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from ...module_utils.merging import merged
from ..runtime.containerd import IMAGES, OLD_CRI, OLD_LAYOUT, RUNTIME, STREAMING_KEYS, layout_of
from ..runtime.registries import Registries
from ..support.scrubber import REMOVED
from .containerd_defaults import Defaults, known_defaults
from .edits import Edit, is_given
from .registries import REGISTRY_TABLES, registry_edits
from .trees import Path, leaves, tree_of

DROP_INS = "conf.d"
SANDBOX_IMAGE = ("cri", "pinned_images", "sandbox")
_RUNTIMES, _HOSTS_FOLDER = ("cri", "runtimes"), ("cri", "registry", "config_path")
_CRI_PLUGINS = ("cri", OLD_CRI, IMAGES, RUNTIME)
_RENAMED = {"sandbox_image": SANDBOX_IMAGE[1:], "sandbox_mode": ("sandboxer",)}
_PAUSE_REPOSITORIES = ("registry.k8s.io", "k8s.gcr.io")
_MOVED_TO_IMAGES = (
    *("disable_snapshot_annotations", "discard_unpacked_layers", "image_decryption", "image_pull_progress_timeout"),
    *("image_pull_with_sync_fs", "max_concurrent_downloads", "pinned_images", "registry", "snapshotter"),
    "stats_collect_period",
)


@dataclass(frozen=True)
class TheirFile:
    system: str
    path: str
    text: str = field(repr=False)
    # What the host's own containerd prints as its defaults, if it has one.
    printed_defaults: str = ""
    has_drop_ins: bool = False
    # The service's flags, which count for more than the file.
    overrides: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class OurFile:
    extra: Mapping[str, Any]
    registries: Registries
    # Empty where the file names none.
    hosts_folder: str
    image_repository: str
    # The settings that the system's own rules deal with.
    settled: tuple[Path, ...] = ()


def plain_name(path: Path) -> Path:
    """One name for a setting in every layout: cri.snapshotter, cri.runtimes.runc, grpc.address."""
    if path[0] != "plugins" or len(path) < 3:
        return path
    if path[1] not in _CRI_PLUGINS:
        return (path[1].rpartition(".")[2], *path[2:])
    *above, key = path[3:] if path[2] == "containerd" and path[3:] else path[2:]
    return ("cri", *above, *_RENAMED.get(key, (key,)))


def plain_values(document: Mapping[str, Any]) -> dict[Path, Any]:
    return {plain_name(path): value for path, value in leaves(document).items()}


def edit_name(name: Path) -> str:
    return ".".join(("containerd", *(name[:3] if name[:2] == _RUNTIMES else name)))


@dataclass(frozen=True)
class Comparison:
    theirs: TheirFile
    ours: OurFile

    def edits(self) -> Iterator[Edit]:
        if self._document is None:
            yield Edit("containerd", self.theirs.path, advice="That file is not TOML, so it cannot be compared.")
            return
        given = plain_values(self.ours.extra)
        changed = {name: value for name, value in self.changed.items() if not is_given(given.get(name))}
        in_tables = {name[2:]: value for name, value in changed.items() if _is_in_registry_tables(name)}
        yield from registry_edits(tree_of(in_tables), self.ours.registries, self.theirs.path)
        for name in changed:
            if not _is_in_registry_tables(name) and name not in self.ours.settled:
                yield Edit(edit_name(name), self.theirs.path, self._keeping(name), self._advice)

    @cached_property
    def changed(self) -> dict[Path, Any]:
        """What containerd did not write by itself, with the value that keeps it in our file."""
        found = {name: self._needed(name, value) for name, value in plain_values(self._document or {}).items()}
        return {name: value for name, value in found.items() if value is not None}

    @cached_property
    def _document(self) -> dict[str, Any] | None:
        try:
            return merged(tomllib.loads(self.theirs.text), self.theirs.overrides)
        except tomllib.TOMLDecodeError:
            return None

    @cached_property
    def _is_old(self) -> bool:
        return (self._document or {}).get("version", OLD_LAYOUT) in (1, OLD_LAYOUT)

    @cached_property
    def _printed(self) -> dict[str, Any]:
        return tomllib.loads(self.theirs.printed_defaults)

    @cached_property
    def _defaults(self) -> Defaults:
        known = known_defaults(self.theirs.system, in_old_layout=self._is_old)
        printed = {".".join(name): value for name, value in plain_values(self._printed).items()}
        return known | {name: (*known.get(name, ()), value) for name, value in printed.items()}

    def _needed(self, name: Path, value: Any) -> Any:
        if name == ("imports",):
            return self._imports(value) or None
        if name == ("disabled_plugins",):
            return [plugin for plugin in value if plugin not in _CRI_PLUGINS] or None
        if name == SANDBOX_IMAGE:
            usual = (*_PAUSE_REPOSITORIES, self.ours.image_repository)
            return None if re.sub(r"/pause:[0-9.]+$", "", value) in usual else value
        defaults = self._defaults.get(".".join(name))
        if name == ("version",) or (value in defaults if defaults else not value):
            return None
        if name == _HOSTS_FOLDER and self.ours.hosts_folder:
            separator = ";" if self.theirs.system == "windows" else ":"
            others = [folder for folder in value.split(separator) if folder not in ("", self.ours.hosts_folder)]
            return separator.join([self.ours.hosts_folder, *others]) if others else None
        return value

    def _imports(self, patterns: list[str]) -> list[str]:
        """In full, since our file may lie elsewhere. `config dump` lists the file itself."""
        paths = ntpath if self.theirs.system == "windows" else posixpath
        folder = paths.dirname(self.theirs.path)
        idle = [self.theirs.path, *([] if self.theirs.has_drop_ins else [paths.join(folder, DROP_INS, "*.toml")])]
        full = [paths.join(folder, pattern) for pattern in patterns]
        return [pattern for pattern in full if paths.normcase(pattern) not in map(paths.normcase, idle)]

    def _keeping(self, name: Path) -> dict[str, Any]:
        """A table of runtimes replaces containerd's own, so it is kept whole."""
        kept = {}
        for path, value in leaves(self._document or {}).items():
            other = plain_name(path)
            is_beside = name[:2] == other[:2] == _RUNTIMES and value and other not in self.ours.settled
            if other == name or is_beside:
                is_secret = "headers" in other or other[-1] == "env"
                kept[self._spelled(path)] = REMOVED if is_secret else self.changed.get(other, value)
        version = (self._document or {}).get("version", OLD_LAYOUT)
        # Without it, the layout would follow containerd's release, and these keys might be in another.
        is_tied = name[0] != "cri" and any(path[0] == "plugins" for path in kept)
        stated = {"version": version} if is_tied and not self._is_old else {}
        return {"containerd_extra_config": {**stated, **tree_of(kept)}}

    def _spelled(self, path: Path) -> Path:
        """With the plugin's full name, and in the layout that containerd_extra_config already has."""
        if path[0] != "plugins" or len(path) < 3 or not self._is_old:
            return path
        name = plain_name(path)
        if name[0] != "cri":
            full = (plugin for plugin in self._printed.get("plugins", {}) if plugin.endswith(f".{path[1]}"))
            return ("plugins", next(full, path[1]), *path[2:])
        if layout_of(self.ours.extra) in (None, OLD_LAYOUT) or name[1] in STREAMING_KEYS:
            return ("plugins", OLD_CRI, *path[2:])
        if name[1] in _MOVED_TO_IMAGES:
            return ("plugins", IMAGES, *name[1:])
        return ("plugins", RUNTIME, *(["containerd"] if path[2] == "containerd" else []), *name[1:])

    @property
    def _advice(self) -> str:
        clashes = not self._is_old and layout_of(self.ours.extra) == OLD_LAYOUT
        return "Write the rest of containerd_extra_config in that file's layout too." if clashes else ""


def _is_in_registry_tables(name: Path) -> bool:
    return name[:2] == _HOSTS_FOLDER[:2] and len(name) > 4 and name[2] in REGISTRY_TABLES
