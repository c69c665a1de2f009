"""Steps that find the system's updates, and make a host ready for Ansible's module to install them."""

from __future__ import annotations

import os
import re
import tempfile
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Iterator, Sequence

from ...errors import Refusal
from ...records import dump
from .. import files
from ..facts import APT, DNF
from ..packages.apt_updater import AptUpdater
from ..packages.cluster_packages import USUAL_NAMES, cluster_programs
from ..packages.dnf_updater import DnfUpdater
from ..packages.updater import UNKNOWN_MANAGER, Offer, Updater
from ..shell import which
from .host import Host

_UPDATERS: dict[str, tuple[str, type[Updater]]] = {APT: ("apt-get", AptUpdater), DNF: ("dnf", DnfUpdater)}


def search(host: Host, method: str, spared: Sequence[str], is_first: bool, is_private: bool = False) -> Any:
    """Only the first search of a run asks the repositories, and what is left out."""
    with _updater(host, method, is_private) as updater:
        if is_first:
            updater.refresh()
        kept = updater.owners(cluster_programs(host.shell), USUAL_NAMES)
        spared = sorted({*spared, *kept, *USUAL_NAMES})
        found = updater.transaction(spared)
        successors = {found.removed.get(name) or name for name in kept}.difference(spared)
        if successors:
            spared = sorted({*spared, *successors})
            found = updater.transaction(spared)
        touched = sorted({*kept, *USUAL_NAMES}.intersection([*found.installed, *found.removed]))
        if touched:
            raise Refusal(
                f"{method} would change {', '.join(touched)}, though it was told not to. Look for a setting of it that "
                "overrides pins or excludes, or for a broken dependency. Correct that, then run again."
            )
        newest = updater.newest() if is_first else {}
        left_out = {name: version for name, version in newest.items() if name not in found.installed}
        return dump(Offer(_system(), found.installed, left_out, kept, list(spared), updater.broken()))


def download(host: Host, method: str, spared: Sequence[str]) -> bool:
    with _updater(host, method) as updater:
        return updater.download(spared)


def mend(host: Host, method: str, spared: Sequence[str]) -> str | None:
    """Gives what the package manager said, or None if nothing was half done."""
    with _updater(host, method) as updater:
        outcome = updater.mend(spared) if updater.broken() else None
        return outcome.stdout + outcome.stderr if outcome else None


def prepare(host: Host, method: str, spared: Sequence[str]) -> dict[str, str]:
    with _updater(host, method) as updater:
        return updater.prepare(spared)


@contextmanager
def _updater(host: Host, method: str, is_private: bool = False) -> Iterator[Updater]:
    program, kind = _UPDATERS[method]
    path = which(program)
    if not path or Path(path).resolve().name == "dnf5" or Path("/run/ostree-booted").exists():
        raise Refusal(UNKNOWN_MANAGER)
    with tempfile.TemporaryDirectory(prefix="mixedfleet-", dir="/var/tmp") as folder:
        # apt downloads as a user of its own.
        Path(folder).chmod(0o711)
        updater = kind(host.shell, Path(folder), is_private)
        updater.wait_for_others()
        yield updater


def _system() -> str:
    name = re.search(r'^PRETTY_NAME="?([^"\n]*)', files.read(Path("/etc/os-release")) or "", re.MULTILINE)
    return f"{name[1] if name else 'Linux'} on {os.uname().machine}"
