"""What an executor on a host is asked to do, and what came of it. Each system names its own steps."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from ...module_utils.errors import Refusal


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
    # A file's new text, for a diff.
    shown_text: str | None = None
    # Puts the host's error into the operator's words.
    explain: Callable[[str], str] = field(default=str, compare=False)

    def explained_by(self, explain: Callable[[str], str]) -> Step:
        return replace(self, explain=explain)

    def request(self) -> dict[str, Any]:
        handling = {"attempts": self.attempts, "may_fail": self.may_fail, "unless_exists": self.unless_exists}
        return {"do": self.do, **handling, **self.arguments}


@dataclass(frozen=True)
class Batch:
    steps: list[Step] = field(default_factory=list)
    on_failure: list[Step] = field(default_factory=list)
    always: list[Step] = field(default_factory=list)
    # Files that must still be present, or still absent, for the steps to be right on Windows.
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


@dataclass(frozen=True)
class Outcome:
    # The host had changed since the reading that the steps were planned from, so nothing was done.
    outdated: bool = False
    done: int = 0
    # Why the step after those failed.
    error: str | None = None
    # The numbers of the steps that turned out to change nothing.
    idle: list[int] = field(default_factory=list)

    def refuse_if_failed(self, plan: Batch) -> None:
        if self.error is not None:
            raise Refusal(plan.steps[self.done].explain(self.error))
