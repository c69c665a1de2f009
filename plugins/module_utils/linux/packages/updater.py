"""The system's own updates: what apt and dnf have in common. Ansible's modules install them."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Dict, List, Sequence

from ...errors import Refusal
from ...waiting import wait_until
from ..shell import Outcome, Shell, last_lines

LOCK_PATIENCE = 600
UNKNOWN_MANAGER = (
    "Its packages are not managed by apt or dnf 4. Leave it out with --limit, and patch it with run-drained.yml."
)


@dataclass(frozen=True)
class Offer:
    """What a search found. The mappings give versions by package."""

    system: str = ""
    updates: Dict[str, str] = field(default_factory=dict)
    left_out: Dict[str, str] = field(default_factory=dict)
    # The installed packages of Kubernetes and the runtime.
    kept: Dict[str, str] = field(default_factory=dict)
    # The names and patterns that the package manager must be told to leave alone.
    spared: List[str] = field(default_factory=list)
    # What an installation has left half done.
    broken: List[str] = field(default_factory=list)


@dataclass(frozen=True)
class Transaction:
    installed: Dict[str, str] = field(default_factory=dict)
    # By each package that would go, the one that takes its place, if any.
    removed: Dict[str, str] = field(default_factory=dict)


class Updater(ABC):
    LOCKS: ClassVar[Sequence[str]]

    def __init__(self, shell: Shell, work: Path, is_private: bool = False) -> None:
        """`work` is a temporary folder. With `is_private`, nothing is written outside it."""
        self.shell, self.work, self.is_private = shell, work, is_private

    @abstractmethod
    def refresh(self) -> None: ...

    @abstractmethod
    def owners(self, programs: Sequence[str], names: Sequence[str]) -> dict[str, str]:
        """The versions of the packages that own these files, and of those among `names` that are installed."""

    @abstractmethod
    def broken(self) -> list[str]: ...

    @abstractmethod
    def transaction(self, spared: Sequence[str]) -> Transaction: ...

    @abstractmethod
    def newest(self) -> dict[str, str]:
        """What would be installed if nothing were held or spared."""

    @abstractmethod
    def download(self, spared: Sequence[str]) -> bool:
        """Returns whether anything had yet to be downloaded."""

    @abstractmethod
    def mend(self, spared: Sequence[str]) -> Outcome:
        """Finishes an interrupted installation as far as it can. An update may yet replace what stays broken."""

    def prepare(self, spared: Sequence[str]) -> dict[str, str]:
        """Leaves Ansible's module nothing to download, and gives the environment that it must run in."""
        self.download(spared)
        return {}

    def wait_for_others(self) -> None:
        """Another installation looks like an interrupted one for as long as it runs."""
        if not wait_until(lambda: not any(map(_is_locked, self.LOCKS)), LOCK_PATIENCE, interval=2):
            raise Refusal(
                f"Another program, such as unattended-upgrades, has had the package manager for {LOCK_PATIENCE // 60} "
                f"minutes. Let it finish, or find it with `fuser -v {' '.join(self.LOCKS)}`. Then run again."
            )


def failure(what: str, outcome: Outcome) -> Refusal:
    said = last_lines(outcome.stderr or outcome.stdout, 8)
    return Refusal(f"{what}:\n{said}\nCorrect that on the host, then run the same command again.")


def _is_locked(path: str) -> bool:
    """Only asks, since taking the lock for a moment could fail somebody else."""
    if not os.path.exists(path):
        return False
    with open(path, "rb") as file:
        try:
            os.lockf(file.fileno(), os.F_TEST, 0)
        except (BlockingIOError, PermissionError):
            return True
    return False
