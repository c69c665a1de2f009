"""The folder on the controller that reports, archives and the records of runs go into."""

from __future__ import annotations

import itertools
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path

from ...module_utils.errors import Refusal
from ...module_utils.settings import setting, text


@dataclass(frozen=True)
class ReportSettings:
    kube_report_dir: str = setting(text, "./reports")

    @property
    def folder(self) -> Path:
        return Path(self.kube_report_dir).expanduser().absolute()


def check_folder(folder: Path) -> None:
    """Leaves nothing behind. Only a write shows a full disk, or a file server that does not trust root."""
    nearest = next(path for path in (folder, *folder.parents) if os.path.lexists(path))
    try:
        with tempfile.TemporaryFile(dir=nearest) as trial:
            trial.write(b"\n")
    except OSError as error:
        raise Refusal(
            f"Nothing can be written in {folder}, since {nearest} is no folder that you can write to "
            f"({error.strerror}). Set kube_report_dir to a folder of yours."
        ) from None


def reserve(folder: Path, stem: str, suffix: str, mode: int = 0o666) -> Path:
    """Makes an empty file with a name of its own, since two runs can share a second."""
    numbers = itertools.count(2)
    path = folder / f"{stem}{suffix}"
    while True:
        try:
            path.touch(mode, exist_ok=False)
        except FileExistsError:
            path = folder / f"{stem}-{next(numbers)}{suffix}"
        else:
            return path


def replace_file(path: Path, content: str) -> None:
    """A reader, or a run beside this one, never sees half a file."""
    partial = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        partial.write_text(content, "utf-8")
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def shortened(path: str) -> str:
    """A path inside the working folder, from there."""
    return path.removeprefix(os.getcwd().rstrip(os.sep) + os.sep)
