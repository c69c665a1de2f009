"""Snapshots of etcd, each with the certificates and manifests that belong to it."""

from __future__ import annotations

import re
import tarfile
import time
from pathlib import Path
from typing import Iterable

from .. import files, paths
from .client import Etcd

NAME = re.compile(r"etcd-snapshot-[0-9]{8}T[0-9]{6}Z")
PARTIAL = ".etcd-snapshot.part"
CONTENTS = ("snapshot.db", "kubernetes.tar.gz")


def new_folder(parent: Path) -> Path:
    return parent / time.strftime("etcd-snapshot-%Y%m%dT%H%M%SZ", time.gmtime())


def surplus(names: Iterable[str], keep: int) -> list[str]:
    """The oldest of our own snapshots. Below 1, all are kept."""
    return sorted(filter(NAME.fullmatch, names))[:-keep] if keep > 0 else []


def take(etcd: Etcd, folder: Path, keep: int) -> None:
    partial = folder.with_name(PARTIAL)
    files.remove(partial)
    partial.mkdir(mode=0o700, parents=True)
    try:
        with files.replacing(partial / CONTENTS[0], 0o600) as file:
            etcd.snapshot(file)
        with files.replacing(partial / CONTENTS[1], 0o600) as file, tarfile.open(fileobj=file, mode="w:gz") as tar:
            for path in sorted(paths.KUBERNETES.iterdir()):
                if path.name != "tmp":
                    tar.add(path, arcname=path.name)
        files.remove(folder)
        partial.rename(folder)
    finally:
        files.remove(partial)
    for name in surplus((path.name for path in folder.parent.iterdir()), keep):
        files.remove(folder.parent / name)
