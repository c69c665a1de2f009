"""The copies of snapshots on the controller."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...module_utils.errors import Refusal
from ...module_utils.linux import files
from ...module_utils.linux.etcd import backups
from ...module_utils.linux.etcd.archive import opened
from ...module_utils.linux.etcd.snapshot import ARCHIVE, CONTENTS, verified


def fetch_folder(setting: str | None) -> Path | None:
    return Path(setting).expanduser().resolve() if setting else None


def store(folder: Path, pieces_of: Callable[[str], Iterable[bytes]], keep: int) -> None:
    """Other clusters may fetch to the same place, so only the copies with this one's CA count for `keep`."""
    try:
        with _alone_in(folder.parent):
            if folder.exists():
                raise Refusal(f"{folder} on this machine is taken by a copy of the same second. Run again.")
            with backups.saving(folder) as partial:
                for name in CONTENTS:
                    with files.replacing(partial / name, 0o600) as file:
                        file.writelines(pieces_of(name))
            authority = Path(verified(folder).certificates_folder, "ca.crt")
            own = _text_in(folder, authority)
            others = (path for path in folder.parent.iterdir() if keep > 0 and backups.NAME.fullmatch(path.name))
            backups.prune(folder, [path.name for path in others if _text_in(path, authority) == own], keep)
    except OSError as error:
        raise Refusal(
            f"The snapshot could not be copied to {folder.parent} on this machine: {error}. "
            "Correct that or etcd_backup_fetch_dir, then run the same command again."
        ) from None


def _text_in(folder: Path, path: Path) -> str | None:
    try:
        with opened(folder / ARCHIVE) as archive:
            return archive.text(path)
    except (Refusal, OSError):
        return None


@contextmanager
def _alone_in(parent: Path) -> Iterator[None]:
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(parent, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
