"""Steps that download, verify and install programs and images."""

from __future__ import annotations

import re
import shutil
import tarfile
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any, Mapping, Sequence

from ...errors import Refusal
from ...records import load
from ...release.downloads import Download
from ...release.versions import Version
from .. import downloads, files, paths
from ..packages.managers import MANAGERS, manager_for
from ..packages.programs import release_folder, runtime_version, version_of, witness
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
        raise _not_that_version(name, version, found)


def try_kept(host: Host, name: str, path: str, version: str | None) -> None:
    """Whether what a rollback would install is whole: a package, a program, or a folder of programs."""
    kept = Path(path)
    method = next((method for method, kind in MANAGERS.items() if kept.suffix == kind.SUFFIX), None)
    if not kept.exists():
        raise Refusal(f"{path} is gone")
    if method:
        try:
            manager_for(host.shell, method, [name]).write_tar(kept, Path("/dev/null"))
        except Refusal:
            raise Refusal(f"{path} cannot be unpacked") from None
    elif version and version_of(host.shell, name, kept) != Version.parse(version):
        raise Refusal(f"{path} does not run as {name} {version}")
    elif not version and kept.is_file() and not runtime_version(host.shell, kept):
        raise Refusal(f"{path} does not run")


def _not_that_version(name: str, version: str, found: Version | None) -> Refusal:
    trouble = f"says that it is {found}" if found else "does not run on this host"
    return Refusal(
        f"The {name} that was downloaded as {version} {trouble}. "
        f"Check the mirror, and that {paths.OURS} is not mounted noexec."
    )


def install_packages(host: Host, method: str, versions: Mapping[str, str], holds: Sequence[str]) -> None:
    wanted = {name: Version.parse(version) for name, version in versions.items()}
    manager_for(host.shell, method, list(wanted)).install(wanted, holds)


def follow_release(host: Host, method: str, names: Sequence[str], version: str) -> None:
    manager_for(host.shell, method, names).follow(Version.parse(version))


def unpack(host: Host, archive: str, folder: str, name: str, version: str, is_archive: bool) -> None:
    """Takes only programs, by their base names. The folder appears once they have been tried."""
    with files.replacing_folder(Path(folder)) as partial:
        if is_archive:
            _extract(archive, partial)
        else:
            files.copy(Path(archive), partial / name)
        found = runtime_version(host.shell, partial / witness(name))
        # Not every build of the CNI plugins tells its version.
        if found != Version.parse(version) and (found or name != "cni" or not (partial / witness(name)).exists()):
            raise _not_that_version(name, version, found)


def _extract(archive: str, folder: Path) -> None:
    with tarfile.open(archive) as tar:
        for member in tar:
            program = tar.extractfile(member) if member.isfile() and member.mode & 0o100 else None
            if program:
                with files.replacing(folder / Path(member.name).name, 0o755) as file:
                    shutil.copyfileobj(program, file)


def mark_unfinished(host: Host, name: str) -> None:
    """Until its records are written anew, a program is taken for half installed."""
    if name in host.state.pins:
        host.state.pins[name] = replace(host.state.pins[name], version=None)
    elif name in host.state.archives:
        host.state.archives[name] = ""
    host.state.save()


def keep(host: Host, folder: str, names: Sequence[str], copy: str) -> None:
    with files.replacing_folder(Path(copy)) as partial:
        for name in names:
            if Path(folder, name).is_file():
                files.copy(Path(folder, name), partial / name)


def put(host: Host, source: str | None, folder: str, names: Sequence[str], overwrites: bool, claims: bool) -> None:
    """Gives `folder` the programs of `source`, and deletes those of `names` that are not among them.

    Somebody else's is touched only with `overwrites`. With `claims`, a reset deletes the new ones.
    """
    new = {path.name: path for path in Path(source).iterdir()} if source else {}
    for name in sorted({*names, *new}):
        path = Path(folder, name)
        is_ours = host.claim(path) if claims and name in new else str(path) in host.state.placed
        if not is_ours and not (overwrites and name in names):
            continue
        if name in new:
            files.copy(new[name], path)
        else:
            files.remove(path)
        if is_ours and not (claims and name in new):
            del host.state.placed[str(path)]
            host.state.save()


def import_images(host: Host, archive: str) -> bool:
    before = host.shell.run(*_CTR, "list", "--quiet")
    host.shell.run(*_CTR, "import", archive)
    return bool(set(host.shell.run(*_CTR, "list", "--quiet").split()) - set(before.split()))


def try_containerd_config(
    host: Host, program: str, text: str, ignored_key: str, unreadable: str, unknown: str, remedy: str
) -> None:
    """Has containerd read a file. `ignored_key` finds in its warnings the keys that it passed over."""
    with tempfile.NamedTemporaryFile(prefix="mixedfleet-", suffix=".toml", buffering=0) as trial:
        trial.write(text.encode())
        printed = host.shell.attempt(program, "--config", trial.name, "config", "dump")
    if not printed.ok:
        raise Refusal(f"{unreadable}\n{last_lines(printed.stderr, 3)}")
    ignored = ", ".join(re.findall(ignored_key, printed.stderr))
    if ignored:
        raise Refusal(f"{unknown} {ignored}. {remedy}")
