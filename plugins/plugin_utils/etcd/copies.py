"""The copies of snapshots on the controller."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ...module_utils.errors import Refusal
from ...module_utils.linux import files
from ...module_utils.linux.etcd import backups
from ...module_utils.linux.etcd.snapshot import CONTENTS
from ..certificates import read_certificates


def fetch_folder(setting: str | None) -> Path | None:
    return Path(setting).expanduser().resolve() if setting else None


def store(folder: Path, pieces_of: Callable[[str], Iterable[bytes]], keep: int) -> None:
    try:
        with _alone_in(folder.parent):
            if folder.exists():
                raise Refusal(f"{folder} on this machine is taken by a copy of the same second. Run again.")
            with backups.saving(folder) as partial:
                for name in CONTENTS:
                    with files.replacing(partial / name, 0o600) as file:
                        file.writelines(pieces_of(name))
            backups.prune(folder, keep)
    except OSError as error:
        raise Refusal(
            f"The snapshot could not be copied to {folder.parent} on this machine: {error}. "
            "Correct that or etcd_backup_fetch_dir, then run the same command again."
        ) from None


def find(wanted: str, parent: Path | None, trusted: Collection[str]) -> Path | None:
    """Clusters may share the folder, so one whose CA is not among the `trusted` counts only if it is named."""

    def may_be_ours(folder: Path) -> bool:
        hashes = {each.public_key_hash for each in read_certificates(backups.authority_of(folder) or "")}
        return not hashes or not hashes.isdisjoint(trusted)

    try:
        found = backups.candidates(wanted, parent)
    except OSError as error:
        raise Refusal(f"etcd_backup_fetch_dir cannot be read: {error}. Correct that, or unset it.") from None
    return next(filter(may_be_ours, found) if trusted and wanted == backups.LATEST else iter(found), None)


@contextmanager
def _alone_in(parent: Path) -> Iterator[None]:
    parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    descriptor = os.open(parent, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
