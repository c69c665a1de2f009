"""Searches output, logs and files for secrets, as they are and as base64 would hide them."""

from __future__ import annotations

import base64
import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

# Larger files are programs and images.
_LARGEST_FILE = 8 << 20
PRIVATE_KEYS = {" PRIVATE KEY-----": "a private key"}


def spellings(secret: str) -> list[bytes]:
    """In base64 it has one spelling for each of the three places at which it can start in a group."""
    raw = secret.encode()
    whole_groups = (raw[start : start + (len(raw) - start) // 3 * 3] for start in range(3))
    return [raw, secret.encode("utf-16-le"), *map(base64.b64encode, whole_groups)]


def files_below(*folders: Path) -> Iterator[tuple[str, bytes]]:
    for folder in folders:
        for parent, _folders, names in os.walk(folder):
            for path in (Path(parent, name) for name in names):
                with contextlib.suppress(OSError):
                    if not path.is_symlink() and path.is_file() and path.stat().st_size <= _LARGEST_FILE:
                        yield str(path), path.read_bytes()


def find(secrets: Mapping[str, str], places: Iterable[tuple[str, bytes]]) -> list[str]:
    """`secrets` gives what each value is. No finding repeats the value."""
    wanted = {spelling: what for secret, what in secrets.items() for spelling in spellings(secret)}
    found = {f"{what} is in {place}" for place, content in places for text, what in wanted.items() if text in content}
    return sorted(found)
