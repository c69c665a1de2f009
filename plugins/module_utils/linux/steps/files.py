"""Steps on files, and on what the host remembers."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Mapping, Sequence

from ...errors import Refusal
from ...records import dump, load
from .. import files, paths
from ..control_plane.manifests import digests
from ..kubeadm import PAUSE_TAG, pause_tag
from ..state import State
from .host import Host


def note(host: Host, fields: Mapping[str, Any], manifests: Sequence[str]) -> None:
    """Sets fields of the state, and in the same write records what some manifests hold now."""
    host.state = load(State, {**dump(host.state), **fields})
    host.state.manifests.update(digests(manifests))
    host.state.save()


def note_entry(host: Host, field: str, key: str, value: Any) -> None:
    """Sets one key in a mapping of the state. None takes it out."""
    others = {name: item for name, item in dump(getattr(host.state, field)).items() if name != key}
    note(host, {field: others if value is None else {**others, key: value}}, ())


def require(host: Host, path: str, problem: str) -> None:
    if not Path(path).exists():
        raise Refusal(problem)


def write(host: Host, path: str, text: str | None, mode: int | None) -> None:
    files.write(Path(path), text, mode)


def place(host: Host, path: str, text: str, mode: int, restarts_containerd: bool, pause_of: str | None) -> None:
    """Writes a file so that a reset can undo it. The kubeadm of the release `pause_of` fills in the pause image."""
    wanted = text.replace(PAUSE_TAG, pause_tag(host.shell, pause_of)) if pause_of else text
    host.state.placed.setdefault(path, files.read(Path(path)))
    host.state.containerd_restart_due |= restarts_containerd
    host.state.selinux_was_set |= Path(path) == paths.SELINUX_CONFIG
    host.state.save()
    files.write(Path(path), wanted, mode)


def restore(host: Host, path: str, restarts_containerd: bool) -> None:
    """Undoes `place`. A folder that was there for this file alone goes with it."""
    host.state.containerd_restart_due |= restarts_containerd
    host.state.save()
    file = Path(path)
    files.write(file, host.state.placed[path])
    for folder in (file.parent, paths.REGISTRY_HOSTS):
        is_own = paths.REGISTRY_HOSTS in file.parents or folder.name.endswith(".service.d")
        if is_own and folder.is_dir() and not any(folder.iterdir()):
            folder.rmdir()
    del host.state.placed[path]
    host.state.save()


def claim(host: Host, path: str) -> None:
    host.claim(Path(path))


def copy(host: Host, source: str, path: str, mode: int | None) -> None:
    files.copy(Path(source), Path(path), mode or Path(source).stat().st_mode & 0o777)


def mirror(host: Host, source: str, path: str) -> None:
    files.mirror(Path(source), Path(path))


def remove(host: Host, path: str) -> None:
    files.remove(Path(path))


def clear(host: Host, folder: str, matching: str, spared: Sequence[str]) -> None:
    for path in list(Path(folder).glob("*")):
        if re.search(matching, path.name) and str(path) not in spared and path.name != "lost+found":
            files.remove(path)


def remove_empty_folder(host: Host, path: str) -> None:
    Path(path).rmdir()
