"""The package manager for each way of installing."""

from __future__ import annotations

from typing import Collection

from ...release.versions import Version
from ..facts import APT, DNF
from ..shell import Shell
from .apt import Apt
from .dnf import Dnf
from .manager import Manager

MANAGERS: dict[str, type[Manager]] = {APT: Apt, DNF: Dnf}


def manager_for(shell: Shell, method: str, programs: Collection[str], target: Version | None = None) -> Manager:
    return MANAGERS[method](shell, programs, target)
