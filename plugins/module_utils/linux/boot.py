"""Which boot a host is in, and the signs that it needs another."""

from __future__ import annotations

import os
import re
from pathlib import Path

from . import files
from .shell import Shell


def boot_id() -> str:
    return (files.read(Path("/proc/sys/kernel/random/boot_id")) or "").strip()


def signs() -> list[str]:
    booted = re.search(r"^btime ([0-9]+)", files.read(Path("/proc/stat")) or "", re.MULTILINE)
    return pending_reboot(Path("/"), os.uname().release, int(booted[1]) if booted else float("inf"))


def pending_reboot(root: Path, kernel: str, booted: float) -> list[str]:
    """Only some distributions leave a flag, so a newer kernel that arrived since the boot counts too."""
    reasons = []
    if (root / "run/reboot-required").exists():
        packages = sorted(set((files.read(root / "run/reboot-required.pkgs") or "").split()))
        reasons.append(f"asked for by {', '.join(packages) or 'an update'}")
    arrived = [
        image.name.partition("-")[2]
        for image in (root / "boot").glob("vmlinuz-[1-9]*")
        if image.exists() and image.stat().st_ctime > booted
    ]
    newest = max([kernel, *arrived], key=lambda release: [int(part) for part in re.findall("[0-9]+", release)])
    return reasons + ([f"kernel {newest} is installed"] if newest != kernel else [])


def signs_of_dnf(shell: Shell) -> list[str]:
    """Its exit code is 1 for a restart, and also where the plugin is missing."""
    said = shell.attempt("dnf", "--disablerepo=*", "needs-restarting", "--reboothint").stdout
    packages = re.findall(r"^ +\* (\S+)$", said, re.MULTILINE)
    return [f"{', '.join(packages)} updated since the boot"] if packages else []
