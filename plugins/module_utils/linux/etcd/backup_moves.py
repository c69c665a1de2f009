"""Moves a leaving host's snapshots of etcd to a host that stays, a piece at a time, and deletes only what arrived."""

from __future__ import annotations

import hashlib
import os
import shutil
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Iterator, Sequence

from ...errors import Refusal
from ...node.eviction import reserved_bytes
from .. import files
from .backups import NAME, PARTIAL, TAKEN_OVER

# Each piece passes through the controller's memory, so the CA's key never rests in a copy there.
PIECE_BYTES = 16 * 2**20
_KUBELETS_DISK = Path("/var/lib")


@dataclass(frozen=True)
class Stored:
    # Below the folder of snapshots.
    path: str
    size: int
    sha256: str


def taken_over(folder: Path, host: str) -> Path:
    """Never the place that the files come from, even where both hosts mount the same folder."""
    return folder / f"{TAKEN_OVER}{host.replace('/', '_')}"


def stored_in(folder: Path) -> list[Stored]:
    found = (path for top in _ours(folder) for path in sorted(top.rglob("*")) if path.is_file())
    return [Stored(str(path.relative_to(folder)), path.stat().st_size, _digest(path)) for path in found]


def missing_pieces(folder: Path, expected: Sequence[Stored]) -> list[dict[str, Any]]:
    missing = [item for item in expected if not _is_whole(folder / item.path, item)]
    existing = next(path for path in (folder, *folder.parents) if path.exists())
    disk, needed = shutil.disk_usage(existing), sum(item.size for item in missing)
    is_kubelets = existing.stat().st_dev == _KUBELETS_DISK.stat().st_dev
    spare = max(0, disk.free - (reserved_bytes(disk.total, {}, ()) if is_kubelets else 0))
    if needed > spare:
        raise Refusal(
            f"{folder} is to take {needed / 2**20:.0f} MiB of etcd snapshots from a host that leaves, and its disk can "
            f"spare {spare / 2**20:.0f}. Free some space there, or move or delete that host's snapshots yourself."
        )
    return [
        {"path": item.path, "offset": offset} for item in missing for offset in range(0, item.size or 1, PIECE_BYTES)
    ]


def read_piece(path: Path, offset: int) -> bytes:
    with path.open("rb") as file:
        file.seek(offset)
        return zlib.compress(file.read(PIECE_BYTES), 1)


def write_piece(folder: Path, path: str, offset: int, piece: bytes) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    partial = _partial(folder / path)
    partial.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with open(os.open(partial, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as file:
        file.seek(offset)
        file.write(zlib.decompress(piece))
        file.truncate()


def verify(folder: Path, expected: Sequence[Stored]) -> list[Path]:
    """Gives each whole copy its name, and returns those."""
    arrived = []
    for item in expected:
        path = folder / item.path
        if _is_whole(_partial(path), item):
            _partial(path).replace(path)
            arrived.append(path)
        elif not _is_whole(path, item):
            raise Refusal(f"{path} did not arrive whole. The original is still there, so run the same command again.")
    os.sync()
    return arrived


def remains(folder: Path, moved: Sequence[Stored]) -> list[Path]:
    """With what an interrupted snapshot left, which is no backup and still holds Secrets."""
    return [path for path in (*(folder / item.path for item in moved), folder / PARTIAL) if path.exists()]


def delete(folder: Path, moved: Sequence[Stored]) -> None:
    """A snapshot that was taken since the others were listed stays."""
    for path in remains(folder, moved):
        files.remove(path)
    for top in _ours(folder):
        for path in sorted([top, *top.rglob("*")], reverse=True):
            if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
                path.rmdir()


def _ours(folder: Path) -> Iterator[Path]:
    return (path for path in sorted(folder.glob("*")) if NAME.fullmatch(path.name) or path.name.startswith(TAKEN_OVER))


def _partial(path: Path) -> Path:
    return path.with_name(f".{path.name}.part")


def _is_whole(path: Path, item: Stored) -> bool:
    return path.is_file() and _digest(path) == item.sha256


def _digest(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        for block in iter(lambda: file.read(2**20), b""):
            digest.update(block)
    return digest.hexdigest()
