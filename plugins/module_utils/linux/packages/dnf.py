"""Hosts whose Kubernetes came from .rpm packages."""

from __future__ import annotations

from pathlib import Path
from typing import Mapping, Sequence

from ...errors import Refusal
from ...release.versions import Version
from .. import files
from ..shell import last_lines
from .manager import Manager
from .repositories import relocked

_REPOSITORIES = Path("/etc/yum.repos.d")
_VERSIONLOCK = Path("/etc/dnf/plugins/versionlock.list")


class Dnf(Manager):
    SUFFIX = ".rpm"

    @classmethod
    def source_files(cls) -> list[Path]:
        return sorted(_REPOSITORIES.glob("*.repo"))

    def offered(self, work: Path, names: Sequence[str]) -> dict[str, list[str]]:
        listing = self._dnf(work, "repoquery", "--queryformat=%{name} %{version}-%{release}", *names)
        offered: dict[str, list[str]] = {}
        for name, dummy, build in (line.partition(" ") for line in listing.splitlines()):
            offered.setdefault(name, []).append(build)
        return offered

    def installed_build(self, name: str) -> str:
        return self._query(name, "%{VERSION}-%{RELEASE}")

    def save(self, work: Path, builds: Mapping[str, str]) -> dict[str, Path]:
        """Unlike `dnf download`, these need no plugin and check the packages' signatures."""
        for verb in ("install", "reinstall"):
            chosen = [
                f"{name}-{build}"
                for name, build in builds.items()
                if (build == self.installed_build(name)) == (verb == "reinstall")
            ]
            if chosen:
                self._dnf(work, verb, "--downloadonly", f"--destdir={work / 'packages'}", *chosen)
        return {self._query(path, "%{NAME}", "--package"): path for path in work.glob("packages/*.rpm")}

    def write_tar(self, package: Path, archive: Path) -> None:
        self.shell.run("sh", "-c", 'rpm2archive - <"$0" >"$1"', package, archive)

    def install(self, versions: Mapping[str, Version], holds: Sequence[str]) -> None:
        """rpm needs no repository, knows no excludes, and finishes an interrupted install."""
        self.shell.run("rpm", "--upgrade", "--oldpackage", "--replacepkgs", *self.files_to_install(versions))

    @classmethod
    def configuration(cls) -> list[Path]:
        return [*super().configuration(), _VERSIONLOCK]

    def follow(self, version: Version) -> None:
        super().follow(version)
        locks = files.read(_VERSIONLOCK)
        if locks:
            dependencies = (path.stem for path in self.files_to_install(dict.fromkeys(self.programs, version)))
            files.write(_VERSIONLOCK, relocked(locks, {name: self.installed_build(name) for name in dependencies}))

    def _query(self, subject: object, fields: str, *options: str) -> str:
        outcome = self.shell.attempt("rpm", "--query", f"--queryformat={fields}\n", *options, subject)
        return outcome.stdout.split()[-1] if outcome.ok else ""

    def _dnf(self, work: Path, verb: str, *arguments: str) -> str:
        private = (f"--setopt=reposdir={work / 'sources'}", f"--setopt=cachedir={work / 'cache'}")
        unlocked = ("--disableexcludes=all", "--disableplugin=versionlock")
        strict = ("--setopt=*.skip_if_unavailable=False", "--setopt=install_weak_deps=False")
        outcome = self.shell.attempt("dnf", verb, "--quiet", "--assumeyes", *private, *unlocked, *strict, *arguments)
        if not outcome.ok:
            raise Refusal(f"`dnf {verb}` failed:\n{last_lines(outcome.stdout + outcome.stderr, 8)}")
        return outcome.stdout
