"""Updates by dnf 4. Packages are spared by excludes on the command line, so no lock is ever set."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Sequence

from ...errors import Refusal
from ..shell import Outcome
from .updater import Transaction, Updater, failure

# With `best`, which the RHEL family sets, one update that needs a spared package would stop them all.
_UPGRADE = ("upgrade", "--nobest")
# dnf goes on in the next line after a long name.
_ROW = re.compile(r"^ (\S+)\s+\S+\s+(\S+)\s+\S+\s+[0-9.]+ +[kMG]?\s*$((?:\n +replacing .*)*)", re.MULTILINE)


class DnfUpdater(Updater):
    LOCKS = ("/var/lib/rpm/.rpm.lock",)

    def refresh(self) -> None:
        if Path("/usr/libexec/platform-python3.6").exists():
            raise Refusal(
                "Its dnf runs on Python 3.6, as in the RHEL 8 family, where Ansible's dnf module no longer works. "
                "Leave it out with --limit, and run dnf on it as a command in run-drained.yml."
            )
        outcome = self._dnf("makecache", "--refresh", "--assumeyes", "--setopt=*.skip_if_unavailable=False")
        if not outcome.ok:
            raise failure("A package repository cannot be read, so updates could be missed", outcome)

    def owners(self, programs: Sequence[str], names: Sequence[str]) -> dict[str, str]:
        query = ("rpm", "--query", "--queryformat=%{NAME} %{EVR}\n")
        listing = self.shell.attempt(*query, "--file", *programs).stdout + self.shell.attempt(*query, *names).stdout
        return dict(re.findall(r"^(\S+) (\S+)$", listing, re.MULTILINE))

    def broken(self) -> list[str]:
        """rpm installs the new packages first, and then removes the old."""
        return self._dnf("repoquery", "--quiet", "--duplicates", "--disablerepo=*").stdout.split()

    def transaction(self, spared: Sequence[str]) -> Transaction:
        outcome = self._dnf(*_UPGRADE, "--cacheonly", "--assumeno", *_excludes(spared))
        found = _transaction(outcome.stdout)
        # What cannot be understood must not pass for a host that is up to date.
        if not found.installed and not (outcome.ok and "\nNothing to do." in outcome.stdout):
            raise failure("dnf cannot work out the updates", outcome)
        return found

    def newest(self) -> dict[str, str]:
        unlocked = ("--disableexcludes=all", "--disableplugin=versionlock")
        printed = self._dnf(*_UPGRADE, "--cacheonly", "--assumeno", *unlocked).stdout
        return _transaction(printed, ("Upgrading", "Installing:", "Skipping")).installed

    def download(self, spared: Sequence[str]) -> bool:
        # The lists stay those of the search.
        options = (
            "--downloadonly",
            "--assumeyes",
            "--setopt=*.metadata_expire=never",
            "--setopt=metadata_expire=never",
        )
        outcome = self._dnf(*_UPGRADE, *options, *_excludes(spared))
        if not outcome.ok:
            raise failure("The updates cannot be downloaded", outcome)
        return "B/s |" in outcome.stdout

    def mend(self, spared: Sequence[str]) -> Outcome:
        return self._dnf("remove", "--duplicates", "--assumeyes", *_excludes(spared))

    def _dnf(self, *arguments: str) -> Outcome:
        folders = ("cachedir", "system_cachedir", "logdir", "persistdir")
        private = [*(f"--setopt={name}={self.work}" for name in folders), "--disableplugin=generate_completion_cache"]
        return self.shell.attempt("dnf", *arguments, "--color=never", *(private if self.is_private else ()))


def _excludes(spared: Sequence[str]) -> list[str]:
    return [f"--exclude={name}" for name in spared]


def _transaction(printed: str, titles: tuple[str, ...] = ("Installing", "Upgrading", "Downgrading")) -> Transaction:
    found = Transaction()
    for title, rows in re.findall(r"^([A-Z(][^\n]*:)\n((?: [^\n]*\n)+)", printed, re.MULTILINE):
        for name, version, replaced in _ROW.findall(rows):
            if title.startswith("Removing"):
                found.removed[name] = ""
            elif title.startswith(titles):
                found.installed[name] = version
                found.removed.update(dict.fromkeys(re.findall(r"replacing +(\S+)\.\w+ ", replaced), name))
    return found
