"""Hosts whose Kubernetes came from .deb packages."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Mapping, Sequence

from ...errors import Refusal
from ...release.versions import Version
from ...waiting import wait_until
from .. import files
from ..shell import Outcome, last_lines
from . import signing_keys
from .manager import Manager
from .programs import release_folder
from .repositories import key_url, keyrings_in, pointed_at

_ETC = Path("/etc/apt")
_LOCK_PATIENCE = 600
_KEY = "Release.key"


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _write(path: Path, content: bytes) -> None:
    with files.replacing(path.resolve(), 0o644) as file:
        file.write(content)


class Apt(Manager):
    SUFFIX = ".deb"
    # The repository's key as the target's minor publishes it, once the host's copy has been found expired.
    _extended_key = b""

    @classmethod
    def source_files(cls) -> list[Path]:
        patterns = ("sources.list", "sources.list.d/*.list", "sources.list.d/*.sources")
        return sorted(path for pattern in patterns for path in _ETC.glob(pattern))

    def offered(self, work: Path, names: Sequence[str]) -> dict[str, list[str]]:
        (work / "lists/partial").mkdir(parents=True)
        update = ("apt-get", work, "update", "--option=APT::Update::Error-Mode=any")
        try:
            self._apt(*update)
        except Refusal as refusal:
            # gpgv says the first, and sqv the second.
            if not re.search(r"EXPKEYSIG|Expired on", str(refusal)):
                raise
            self._use_extended_key(work)
            self._apt(*update)
        offered: dict[str, list[str]] = {}
        for name, build in re.findall(r"^ *(\S+) \| +(\S+) \|", self._apt("apt-cache", work, "madison", *names), re.M):
            offered.setdefault(name, []).append(build)
        return offered

    def download(self, names: Sequence[str], version: Version, dry_run: bool) -> None:
        super().download(names, version, dry_run)
        if self._extended_key and self.target and not dry_run:
            _write(release_folder(self.target) / _KEY, self._extended_key)

    def follow(self, version: Version) -> None:
        super().follow(version)
        key = _read(release_folder(version) / _KEY)
        for keyring in keyrings_in(self._sources()) if key else ():
            present = _read(Path(keyring))
            if signing_keys.primary_keys(present) == signing_keys.primary_keys(key):
                _write(Path(keyring), key if signing_keys.is_armoured(present) else signing_keys.binary(key))

    def installed_build(self, name: str) -> str:
        return self.shell.attempt("dpkg-query", "--show", "--showformat=${Version}", name).stdout

    def save(self, work: Path, builds: Mapping[str, str]) -> dict[str, Path]:
        wanted = [f"{name}={build}" for name, build in builds.items()]
        options = ("--simulate", "--no-remove", "--no-install-recommends", "--ignore-hold")
        plan = self._apt("apt-get", work, "install", *options, *wanted)
        needed = {**dict(re.findall(r"^Inst (\S+) (?:\[\S+\] )?\((\S+) ", plan, re.M)), **builds}
        self._apt("apt-get", work, "download", *(f"{name}={build}" for name, build in needed.items()))
        return {path.name.partition("_")[0]: path for path in work.glob("*.deb")}

    def write_tar(self, package: Path, archive: Path) -> None:
        self.shell.run("sh", "-c", 'dpkg-deb --fsys-tarfile "$0" >"$1"', package, archive)

    def install(self, versions: Mapping[str, Version], holds: Sequence[str]) -> None:
        """dpkg needs no package lists, runs none of apt's hooks (needrestart), and finishes an interrupted install."""
        packages = self.files_to_install(versions)
        self._change("dpkg", "--install", "--force-confold", "--force-hold", *packages)
        released = [package.stem for package in packages if package.stem in holds]
        if released:
            self._change("apt-mark", "hold", *released)

    def _use_extended_key(self, work: Path) -> None:
        """Only the key that the host trusts already, with a later expiry. Older minors keep publishing the old one."""
        sources = pointed_at(self._sources(), self.target) if self.target else {}
        url, keyrings = key_url(sources, self.target), keyrings_in(sources)
        expired = "The host's copy of its signing key has expired"
        if not url or not keyrings:
            raise Refusal(f"{expired}. Install the repository's {_KEY} again, as its signed-by file.")
        (work / _KEY).unlink(missing_ok=True)
        # apt's own transports know the host's proxy, CAs and passwords.
        fetched = self.shell.attempt("/usr/lib/apt/apt-helper", "download-file", url, work / _KEY)
        key = _read(work / _KEY)
        offered = signing_keys.primary_keys(key)
        trusting = [path for path in keyrings if offered and offered <= signing_keys.primary_keys(_read(Path(path)))]
        if not trusting:
            cause = "is not that same key" if fetched.ok else "cannot be downloaded"
            raise Refusal(f"{expired}, and {url} {cause}. Put a key that you trust in {', '.join(keyrings)}.")
        _write(work / "extended.gpg", signing_keys.binary(key))
        for source in (work / "sources").iterdir():
            text = files.read(source) or ""
            files.write(source, re.sub("|".join(map(re.escape, trusting)), str(work / "extended.gpg"), text))
        self._extended_key = key

    def _change(self, *command: object) -> None:
        """unattended-upgrades may hold dpkg's lock for minutes."""
        outcomes: list[Outcome] = []

        def had_the_lock() -> bool:
            outcomes.append(self.shell.attempt(*command, env={"DEBIAN_FRONTEND": "noninteractive"}))
            return outcomes[-1].ok or not re.search(r"(lock was locked|is locked) by", outcomes[-1].stderr)

        wait_until(had_the_lock, _LOCK_PATIENCE, interval=3)
        if not outcomes[-1].ok:
            raise Refusal(f"{command[0]} failed:\n{last_lines(outcomes[-1].stderr)}")

    def _apt(self, program: str, work: Path, *arguments: str) -> str:
        private = {
            "Dir::Etc::SourceList": "/dev/null",
            "Dir::Etc::SourceParts": work / "sources",
            "Dir::State::Lists": work / "lists",
            "Dir::Cache::pkgcache": "",
            "Dir::Cache::srcpkgcache": "",
            "Acquire::Retries": 2,
        }
        outcome = self.shell.attempt(
            program, *arguments, *(f"--option={key}={value}" for key, value in private.items()), cwd=str(work)
        )
        if not outcome.ok:
            raise Refusal(f"`{program} {arguments[0]}` failed:\n{last_lines(outcome.stdout + outcome.stderr, 8)}")
        return outcome.stdout
