"""Writes the files that are wholly ours, and takes back those that are no longer wanted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ....module_utils.linux import paths, system
from ....module_utils.linux.kubeadm import PAUSE_TAG
from ...executor.steps import Step
from .. import steps, wanted
from ..situation import Situation


def differing(situation: Situation) -> list[wanted.File]:
    return [file for file in wanted.files(situation) if not _serves(situation, file)]


def _serves(situation: Situation, file: wanted.File) -> bool:
    """No variable governs our units and kernel settings, so what others add to a node's stays."""
    text = situation.text_of(file.path)
    if text and situation.host.joined and file.path.suffix == ".service":
        return True
    if text and situation.host.joined and file.path in wanted.KERNEL_FILES:
        return set(file.text.splitlines()) <= set(text.splitlines())
    return text == file.text


def place(situation: Situation, file: wanted.File) -> Step:
    placing = steps.step(
        "files.place",
        f"write {file.path}",
        path=str(file.path),
        text=file.text,
        mode=file.mode,
        restarts_containerd=file.restarts_containerd,
        pause_of=situation.target if PAUSE_TAG in file.text else None,
    )
    return replace(placing, shown_text=file.text)


def restore(situation: Situation, path: str) -> Step:
    original = situation.state.placed.get(path)
    summary = f"delete {path}" if original is None else f"put back its own {path}"
    restarts = wanted.is_read_at_start(path) and situation.runs_containerd
    restoring = steps.step("files.restore", summary, path=path, restarts_containerd=restarts)
    return replace(restoring, shown_text=original or "")


def activation(situation: Situation, texts: Mapping[str, str | None]) -> Iterator[Step]:
    """What it takes, beside a restart of a service, for these new texts to count."""
    for folder, update in wanted.TRUST_STORES.values():
        if any(path.startswith(folder) for path in texts):
            yield steps.run(update)
    if str(paths.SELINUX_CONFIG) in texts and situation.facts.selinux_switch is not None:
        enforces = system.SELINUX_ENFORCING.search(texts[str(paths.SELINUX_CONFIG)] or "")
        yield steps.run("setenforce", "1" if enforces else "0")
