"""Steps that download, verify and install programs and images."""

from __future__ import annotations

import re
import shutil
import tarfile
import tempfile
from pathlib import Path
from typing import Any, Mapping, Sequence

from ...errors import Refusal
from ...records import load
from ...release.downloads import Download
from ...release.versions import Version
from .. import downloads, files, paths
from ..packages.managers import manager_for
from ..packages.programs import release_folder, version_of
from ..shell import last_lines
from .host import Host

_CTR = ("ctr", "--namespace=k8s.io", "images")


def fetch(host: Host, download: Mapping[str, Any], path: str, mode: int) -> None:
    downloads.fetch(load(Download, download), Path(path), mode)


def probe(host: Host, download: Mapping[str, Any]) -> None:
    downloads.probe(load(Download, download))


def fetch_packages(
    host: Host, method: str, names: Sequence[str], version: str, target: str, for_rollback: bool, dry_run: bool = False
) -> None:
    manager = manager_for(host.shell, method, names, Version.parse(target))
    (manager.keep if for_rollback else manager.download)(names, Version.parse(version), dry_run)


def borrow_from_package(host: Host, method: str, name: str, version: str, target: str, folder: str) -> None:
    manager_for(host.shell, method, [name], Version.parse(target)).lend(name, Version.parse(version), Path(folder))


def verify(host: Host, name: str, version: str) -> None:
    wanted = Version.parse(version)
    found = version_of(host.shell, name, release_folder(wanted) / name)
    if found != wanted:
        for path in release_folder(wanted).glob(f"{name}*"):
            files.remove(path)
        trouble = f"says that it is {found}" if found else "does not run on this host"
        raise Refusal(
            f"The {name} that was downloaded as {version} {trouble}. "
            f"Check the mirror, and that {paths.OURS} is not mounted noexec."
        )


def install_packages(host: Host, method: str, versions: Mapping[str, str], holds: Sequence[str]) -> None:
    wanted = {name: Version.parse(version) for name, version in versions.items()}
    manager_for(host.shell, method, list(wanted)).install(wanted, holds)


def follow_release(host: Host, method: str, names: Sequence[str], version: str) -> None:
    manager_for(host.shell, method, names).follow(Version.parse(version))


def unpack(host: Host, archive: str, folder: str) -> None:
    """Takes only programs, by their base names, and replaces none of somebody else's."""
    with tarfile.open(archive) as tar:
        for member in tar:
            destination = Path(folder, Path(member.name).name)
            program = tar.extractfile(member) if member.isfile() and member.mode & 0o100 else None
            if program and host.claim(destination):
                with files.replacing(destination, 0o755) as file:
                    shutil.copyfileobj(program, file)


def adopt(host: Host, source: str, path: str) -> None:
    """As `unpack`, for a program that comes in no archive."""
    if host.claim(Path(path)):
        files.copy(Path(source), Path(path))


def import_images(host: Host, archive: str) -> bool:
    before = host.shell.run(*_CTR, "list", "--quiet")
    host.shell.run(*_CTR, "import", archive)
    return bool(set(host.shell.run(*_CTR, "list", "--quiet").split()) - set(before.split()))


def try_containerd_config(host: Host, text: str, ignored_key: str, unreadable: str, unknown: str, remedy: str) -> None:
    """Has containerd read a file. `ignored_key` finds in its warnings the keys that it passed over."""
    with tempfile.NamedTemporaryFile(prefix="mixedfleet-", suffix=".toml", buffering=0) as trial:
        trial.write(text.encode())
        printed = host.shell.attempt("containerd", "--config", trial.name, "config", "dump")
    if not printed.ok:
        raise Refusal(f"{unreadable}\n{last_lines(printed.stderr, 3)}")
    ignored = ", ".join(re.findall(ignored_key, printed.stderr))
    if ignored:
        raise Refusal(f"{unknown} {ignored}. {remedy}")
