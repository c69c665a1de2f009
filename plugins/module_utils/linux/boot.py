"""Which boot a host is in, and the signs that it needs another."""

from __future__ import annotations

import os
import re
import shutil
from pathlib import Path

from . import files
from .shell import Shell


def boot_id() -> str:
    return (files.read(Path("/proc/sys/kernel/random/boot_id")) or "").strip()


def signs() -> list[str]:
    booted = re.search(r"^btime ([0-9]+)", files.read(Path("/proc/stat")) or "", re.MULTILINE)
    return pending_reboot(Path("/"), os.uname().release, int(booted[1]) if booted else float("inf"), os.uname().version)


def pending_reboot(root: Path, kernel: str, booted: float, build: str = "") -> list[str]:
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
    newest = _newest([kernel, *arrived])
    # Debian ships some fixes under the release that is running. An image that names its release names its build too.
    image = (root / f"boot/vmlinuz-{kernel}").read_bytes() if kernel in arrived else b""
    if newest == kernel and kernel.encode() in image and build.encode() not in image:
        reasons.append(f"kernel {kernel} has been replaced")
    return reasons + ([f"kernel {newest} is installed"] if newest != kernel else [])


def unbootable(root: Path, kernel: str) -> list[str]:
    """rpm only warns when it cannot build a new kernel's initramfs, as on a full /boot."""
    folder = root / "boot"
    newest = _newest([kernel, *(image.name.partition("-")[2] for image in folder.glob("vmlinuz-[1-9]*"))])
    for name in ("initramfs-{}.img", "initrd.img-{}"):
        wanted = folder / name.format(newest)
        if (folder / name.format(kernel)).is_file() and not (wanted.is_file() and wanted.stat().st_size):
            return [
                f"Its newest kernel has no {wanted.name}, so it might not boot. Make room in /boot, which has "
                f"{shutil.disk_usage(folder).free // 2**20} MiB free, and install that kernel's package again, or "
                "remove it. Then run the same command again."
            ]
    return []


def _newest(releases: list[str]) -> str:
    return max(releases, key=lambda release: [int(part) for part in re.findall("[0-9]+", release)])


def signs_of_dnf(shell: Shell) -> list[str]:
    """Its exit code is 1 for a restart, and also where the plugin is missing."""
    said = shell.attempt("dnf", "--disablerepo=*", "needs-restarting", "--reboothint").stdout
    packages = re.findall(r"^ +\* (\S+)$", said, re.MULTILINE)
    return [f"{', '.join(packages)} updated since the boot"] if packages else []
