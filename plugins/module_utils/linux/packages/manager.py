"""What apt and dnf have in common.

Each release is staged in a folder of its own, from which its programs can be run before they are installed.
"""

from __future__ import annotations

import shutil
import tarfile
import tempfile
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar, Collection, Mapping, Sequence

from ...errors import Refusal
from ...release.versions import Version
from .. import files
from ..shell import Shell
from .programs import release_folder
from .repositories import package_version, pointed_at


class Manager(ABC):
    """Downloads with a private copy of the host's repository settings, so a failure leaves those as they were."""

    SUFFIX: ClassVar[str]

    def __init__(self, shell: Shell, programs: Collection[str], target: Version | None = None) -> None:
        self.shell = shell
        self.programs = programs
        self.target = target

    @abstractmethod
    def install(self, versions: Mapping[str, Version], holds: Sequence[str]) -> None: ...

    @classmethod
    @abstractmethod
    def source_files(cls) -> list[Path]: ...

    @abstractmethod
    def offered(self, work: Path, names: Sequence[str]) -> dict[str, list[str]]:
        """The builds of each package in the repositories whose files are in work/sources."""

    @abstractmethod
    def installed_build(self, name: str) -> str: ...

    @abstractmethod
    def save(self, work: Path, builds: Mapping[str, str]) -> dict[str, Path]:
        """Downloads the packages and those that they newly depend on, and gives each one's file."""

    @abstractmethod
    def write_tar(self, package: Path, archive: Path) -> None: ...

    def package(self, name: str, version: Version) -> Path:
        return release_folder(version) / f"{name}{self.SUFFIX}"

    def files_to_install(self, versions: Mapping[str, Version]) -> list[Path]:
        folders = {release_folder(version) / "dependencies" for version in versions.values()}
        dependencies = [path for folder in folders for path in sorted(folder.glob(f"*{self.SUFFIX}"))]
        return [*dependencies, *(self.package(name, version) for name, version in versions.items())]

    def download(self, names: Sequence[str], version: Version, dry_run: bool) -> None:
        """Touches nothing outside the release's folder."""
        with tempfile.TemporaryDirectory(prefix="mixedfleet-", dir="/var/tmp") as folder:
            work = Path(folder)
            builds = self._builds(work, names, version)
            if dry_run:
                return
            saved = self.save(work, builds)
            for name in set(saved) - set(names):
                files.copy(saved[name], release_folder(version) / "dependencies" / f"{name}{self.SUFFIX}", 0o644)
            for name in names:
                self._unpack(saved[name], release_folder(version) / name)
                files.copy(saved[name], self.package(name, version), 0o644)

    def lend(self, name: str, version: Version, folder: Path) -> None:
        """Puts only the program in a folder that the caller deletes."""
        with tempfile.TemporaryDirectory(prefix="mixedfleet-", dir="/var/tmp") as work:
            self._unpack(self.save(Path(work), self._builds(Path(work), [name], version))[name], folder / name)

    def keep(self, names: Sequence[str], version: Version, dry_run: bool) -> None:
        """Makes sure that what is installed now can be installed again with no network."""
        try:
            self.download(names, version, dry_run)
        except Refusal as refusal:
            wanted = ", ".join(str(self.package(name, version)) for name in names)
            raise Refusal(
                f"The installed packages are needed for a rollback. {refusal}\nOr supply them yourself, as {wanted}."
            ) from None

    @classmethod
    def configuration(cls) -> list[Path]:
        """The files that `follow` may change."""
        return cls.source_files()

    def follow(self, version: Version) -> None:
        """Makes the package manager's settings agree with what was installed."""
        for path, text in pointed_at(self._sources(), version).items():
            files.write(Path(path), text)

    def _sources(self) -> dict[str, str]:
        return {str(path): files.read(path) or "" for path in self.source_files()}

    def _builds(self, work: Path, names: Sequence[str], version: Version) -> dict[str, str]:
        sources = pointed_at(self._sources(), version) or self._sources()
        (work / "sources").mkdir()
        for number, (path, text) in enumerate(sources.items()):
            files.write(work / "sources" / f"{number}-{Path(path).name}", text)
        try:
            offered = self.offered(work, names)
        except Refusal as refusal:
            raise Refusal(f"The package repository for {version.minor_line} cannot be read. {refusal}") from None
        builds = {}
        for name in names:
            build = package_version(offered.get(name, []), version, self.installed_build(name))
            if not build:
                raise Refusal(
                    f"The package repository has no {name} {version}. It has: "
                    f"{', '.join(offered.get(name, [])[:12]) or 'none'}. "
                    f"Check the version, and {', '.join(sources) or 'add the repository'}."
                )
            builds[name] = build
        return builds

    def _unpack(self, package: Path, destination: Path) -> None:
        name, archive = destination.name, package.with_suffix(".tar")
        self.write_tar(package, archive)
        with tarfile.open(archive) as tar:
            member = next((item for item in tar if item.isfile() and item.name.endswith(f"bin/{name}")), None)
            program = tar.extractfile(member) if member else None
            if not program:
                raise Refusal(f"The package {package.name} holds no {name}. Check the package repository.")
            with files.replacing(destination, 0o755) as file:
                shutil.copyfileobj(program, file)
        archive.unlink()
