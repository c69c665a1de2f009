"""The steps that win_kubeadm_remote can carry out, each with the words that a plan shows for it."""

from __future__ import annotations

import base64
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import layout

REMEDY_FOR_HELD_FILES = "A program still holds a file there. Restart the host, then run the same command again."


@dataclass(frozen=True)
class Step:
    do: str
    arguments: dict[str, Any]
    # Completes "could not ...".
    summary: str
    remedy: str = ""
    # The log that explains a failure of this step.
    log: str | None = None
    attempts: int = 1
    may_fail: bool = False
    # The step is passed over if this file is there when its turn comes.
    unless_exists: str | None = None
    # Bookkeeping, which a plan leaves out.
    quiet: bool = False
    # Leaves nothing on the host by itself.
    transient: bool = False
    # A file's new text, where it is no secret.
    shown_text: str | None = None

    def request(self) -> dict[str, Any]:
        handling = {"attempts": self.attempts, "may_fail": self.may_fail, "unless_exists": self.unless_exists}
        return {"do": self.do, **handling, **self.arguments}


@dataclass(frozen=True)
class Batch:
    steps: list[Step] = field(default_factory=list)
    on_failure: list[Step] = field(default_factory=list)
    always: list[Step] = field(default_factory=list)
    # Files that must still be present, or still absent, for the steps to be right.
    assumes: dict[str, bool] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.steps)

    def __add__(self, other: Batch) -> Batch:
        return Batch(
            self.steps + other.steps,
            self.on_failure + other.on_failure,
            self.always + other.always,
            self.assumes | other.assumes,
        )

    @property
    def lines(self) -> list[str]:
        return [step.summary for step in self.steps if not step.quiet]


def command_line(arguments: Sequence[str]) -> str:
    """Quoted by the rules that Windows programs split their command lines with."""
    return subprocess.list2cmdline(arguments)


def folder(path: str, *, quiet: bool = True) -> Step:
    return Step("folder", {"path": path}, f"create {path}", quiet=quiet)


def protect(path: str, *, quiet: bool = False) -> Step:
    arguments = {"path": path, "sddl": layout.PROTECTED_SDDL}
    return Step("folder", arguments, f"open {path} to SYSTEM and Administrators only", quiet=quiet)


def write(path: str, text: str, *, shown: bool = False, quiet: bool = False) -> Step:
    arguments = {"path": path, "content": base64.b64encode(text.encode()).decode()}
    return Step("write", arguments, f"write {path}", quiet=quiet, shown_text=text if shown and not quiet else None)


def copy(source: str, path: str, *, optional: bool = False, quiet: bool = False) -> Step:
    # A CNI program is locked for the moment that it runs.
    arguments = {"source": source, "path": path, "optional": optional}
    return Step("copy", arguments, f"install {path}", attempts=3, quiet=quiet)


def remove(path: str, *, quiet: bool = False, may_fail: bool = False) -> Step:
    handling: dict[str, Any] = {"attempts": 1 if may_fail else 3, "may_fail": may_fail, "quiet": quiet}
    return Step("remove", {"path": path}, f"delete {path}", REMEDY_FOR_HELD_FILES, **handling)


def remove_pod_network(name: str) -> Step:
    return Step("remove_pod_network", {"name": name}, f"delete the HNS network {name}")


def enable_routing() -> Step:
    return Step("routing", {}, "turn on routing, and start the RemoteAccess service")


def run(
    summary: str,
    command: Sequence[str],
    *,
    timeout: int = 120,
    environment: Mapping[str, str] | None = None,
    options: Mapping[str, Any] | None = None,
    **handling: Any,
) -> Step:
    arguments = {
        "path": command[0],
        "arguments": command_line(command[1:]),
        "timeout": timeout,
        "environment": [{"name": name, "value": value} for name, value in (environment or {}).items()],
        **(options or {}),
    }
    return Step("run", arguments, summary, **handling)
