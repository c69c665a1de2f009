"""A host's Kubernetes programs, each handled in the way that it was installed."""

from __future__ import annotations

from pathlib import Path
from typing import Iterator, Mapping, Sequence

from ...errors import Refusal
from ...release.downloads import Mirrors
from ...release.versions import Version
from .. import files, paths
from ..facts import APT, BINARY, DNF, Program
from ..shell import Shell
from .apt import Apt
from .dnf import Dnf
from .installer import Binaries, Installer
from .programs import find_programs, release_folder, version_of


class Installation:
    def __init__(
        self,
        shell: Shell,
        mirrors: Mirrors,
        architecture: str,
        required: Sequence[str] = (),
        target: Version | None = None,
    ) -> None:
        """A `required` program that the host lacks will be a plain binary."""
        absent = {name: Program(str(paths.PROGRAMS / name), None) for name in required}
        # A kubectl from some other package, such as a cloud's tools, is not ours to replace.
        found = {name: program for name, program in find_programs(shell).items() if program.package in ("", name)}
        self.shell = shell
        self.programs = {**absent, **found}
        installers = (
            Binaries(shell, self._installed_by(BINARY), mirrors, architecture),
            Apt(shell, self._installed_by(APT), target),
            Dnf(shell, self._installed_by(DNF)),
        )
        self._installers: list[Installer] = [installer for installer in installers if installer.programs]

    @property
    def versions(self) -> dict[str, Version]:
        return {name: program.version for name, program in self.programs.items() if program.version}

    def lacks(self, versions: Mapping[str, Version]) -> bool:
        return any(self._lacking(versions))

    def download(self, versions: Mapping[str, Version], dry_run: bool) -> list[str]:
        lacking = list(self._lacking(versions))
        for installer, names, version in lacking:
            installer.download(names, version, dry_run)
            for name in [] if dry_run else names:
                self._verify(name, version)
        return [f"download {', '.join(names)} {version}" for installer, names, version in lacking]

    def lend(self, name: str, version: Version, folder: Path) -> Path:
        next(installer for installer in self._installers if name in installer.programs).lend(name, version, folder)
        return folder / name

    def keep(self, dry_run: bool) -> list[str]:
        lacking = list(self._lacking(self.versions))
        for installer, names, version in lacking:
            installer.keep(names, version, dry_run)
        return [f"keep {', '.join(names)} {version} for a rollback" for installer, names, version in lacking]

    def holds(self) -> list[str]:
        return [name for installer in self._installers for name in installer.holds()]

    def configuration(self) -> list[Path]:
        return [path for installer in self._installers for path in installer.configuration()]

    def install(self, versions: Mapping[str, Version], holds: Sequence[str]) -> None:
        for installer in self._installers:
            own = {name: version for name, version in versions.items() if name in installer.programs}
            if own:
                installer.install(own, holds)

    def follow(self, version: Version) -> None:
        for installer in self._installers:
            installer.follow(version)

    def _installed_by(self, method: str) -> dict[str, Program]:
        return {name: program for name, program in self.programs.items() if program.method == method}

    def _lacking(self, versions: Mapping[str, Version]) -> Iterator[tuple[Installer, list[str], Version]]:
        for installer in self._installers:
            for version in sorted(set(versions.values())):
                wanted = (name for name in installer.programs if versions.get(name) == version)
                names = [name for name in wanted if not installer.has(name, version)]
                if names:
                    yield installer, names, version

    def _verify(self, name: str, version: Version) -> None:
        found = version_of(self.shell, name, release_folder(version) / name)
        if found != version:
            for path in release_folder(version).glob(f"{name}*"):
                files.remove(path)
            trouble = f"says that it is {found}" if found else "does not run on this host"
            raise Refusal(
                f"The {name} that was downloaded as {version} {trouble}. "
                f"Check the mirror, and that {paths.OURS} is not mounted noexec."
            )
