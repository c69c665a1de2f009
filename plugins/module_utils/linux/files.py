"""Files that are whole or absent, and deletion that stops at mounts."""

from __future__ import annotations

import os
import re
import shutil
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Iterable, Iterator

from ..errors import Refusal


def read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except (FileNotFoundError, NotADirectoryError):
        return None


@contextmanager
def replacing(path: Path, mode: int) -> Iterator[IO[bytes]]:
    """The file gets its name only once it is complete and on the disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.part")
    try:
        with open(os.open(partial, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "wb") as file:
            yield file
            file.flush()
            os.fchmod(file.fileno(), mode)
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextmanager
def replacing_folder(path: Path) -> Iterator[Path]:
    """The folder gets its name only once it is complete."""
    partial = path.with_name(f".{path.name}.part")
    remove(partial)
    partial.mkdir(parents=True)
    try:
        yield partial
        remove(path)
        partial.replace(path)
    finally:
        remove(partial)


def write(path: Path, content: str | None, mode: int | None = None) -> bool:
    """None removes the file. Without `mode`, a file keeps its own. Returns whether anything changed."""
    if read(path) == content:
        return False
    if content is None:
        path.unlink()
        return True
    path = path.resolve()
    with replacing(path, mode or (path.stat().st_mode & 0o777 if path.exists() else 0o644)) as file:
        file.write(content.encode(errors="surrogateescape"))
    return True


def copy(source: Path, destination: Path, mode: int = 0o755) -> None:
    with source.open("rb") as original, replacing(destination, mode) as file:
        shutil.copyfileobj(original, file)


def mirror(source: Path, destination: Path) -> None:
    """With its mode and its owner. Where there is no source, the destination goes."""
    text = read(source)
    write(destination, text, None if text is None else source.stat().st_mode & 0o777)
    if text is not None:
        os.chown(destination, source.stat().st_uid, source.stat().st_gid)


def below(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")


def mounts_below(folder: Path, mountinfo: str | None = None) -> list[Path]:
    """Deepest first. The mount table is asked, since a bind mount has its parent's device number."""
    table = read(Path("/proc/self/mountinfo")) or "" if mountinfo is None else mountinfo
    escaped = (line.split(" ")[4] for line in table.split("\n") if line)
    points = (Path(re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), point)) for point in escaped)
    top = folder.resolve()
    return sorted((point for point in points if top in point.parents), reverse=True)


def refuse_mounts_below(folders: Iterable[Path]) -> None:
    mounted = sorted({point for folder in folders for point in mounts_below(folder)})
    if mounted:
        raise Refusal(
            f"{point} is still mounted, and deleting the folder above it would delete the volume's data. "
            "Stop what uses it and unmount it, then run the same command again."
            for point in mounted
        )


def remove(path: Path) -> bool:
    """Follows no link and crosses no mount. A folder that is itself a mount point is emptied."""
    if path.is_symlink() or not path.is_dir():
        existed = os.path.lexists(path)
        path.unlink(missing_ok=True)
        return existed
    refuse_mounts_below([path])
    if path.resolve() in mounts_below(path.resolve().parent):
        children = [child for child in path.iterdir() if child.name != "lost+found"]
        for child in children:
            remove(child)
        return bool(children)
    shutil.rmtree(path)
    return True
