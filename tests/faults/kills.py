"""The steps of a job as a clean run shows them, and the kills that meet each."""

from __future__ import annotations

import itertools
import threading
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from tests.faults.cases import Dice
from tests.faults.runs import Listener, Run


@dataclass(frozen=True)
class TimedStep:
    # Such as "Restart the host [win-1]".
    name: str
    changed: bool = False
    seconds: float = 0


@dataclass(frozen=True)
class Kill:
    step: str
    # How long the step has run by then. Without it, the kill comes just before the step.
    delay: float | None = None

    def __str__(self) -> str:
        return f"{'before' if self.delay is None else 'inside'} '{self.step}'"


def tasks_of(steps: Sequence[TimedStep]) -> list[list[TimedStep]]:
    """Steps that hosts take together are of one task."""
    return [list(group) for _title, group in itertools.groupby(steps, lambda step: step.name.partition(" [")[0])]


def kills_for(steps: Sequence[TimedStep], seed: int) -> list[Kill]:
    """Before a step that only reads, and inside one that writes. Between two that write, there is a kill too.

    A kill just before a write that follows a read would leave what the kill before that read left.
    """
    found, follows_a_write = [], True
    for together in tasks_of(steps):
        writes = [step for step in together if step.changed]
        if follows_a_write or not writes:
            found.append(Kill(together[0].name))
        found += [Kill(step.name, step.seconds * (0.3 + 0.6 * Dice(seed).roll(step.name))) for step in writes]
        follows_a_write = bool(writes)
    return found


class Stopwatch(Listener):
    def __init__(self) -> None:
        self._steps: dict[str, TimedStep] = {}
        self._began: dict[str, float] = {}

    @property
    def steps(self) -> list[TimedStep]:
        return list(self._steps.values())

    def begin(self, run: Run, name: str, on_host: bool) -> None:
        self._steps[name], self._began[name] = TimedStep(name), time.monotonic()

    def end(self, name: str, status: str) -> None:
        seconds = round(time.monotonic() - self._began[name], 2)
        self._steps[name] = replace(self._steps[name], changed=status == "changed", seconds=seconds)
        if status == "skipped":
            del self._steps[name]


class Killer(Listener):
    """Kills a run and its workers at the first of the kills that it comes to."""

    def __init__(self, due: Collection[Kill]) -> None:
        self.struck: Kill | None = None
        # "before", "inside", or "after" a step that was quicker than in the clean run.
        self.moment = ""
        self._due = due
        self._armed: dict[str, tuple[Run, Kill, threading.Timer]] = {}
        self._striking = threading.Lock()

    def begin(self, run: Run, name: str, on_host: bool) -> None:
        kill = next((kill for kill in self._due if kill.step == name), None)
        if kill is None:
            return
        if kill.delay is None:
            self._strike(run, kill, "before")
        else:
            timer = threading.Timer(kill.delay, self._strike, (run, kill, "inside"))
            self._armed[name] = (run, kill, timer)
            timer.start()

    def end(self, name: str, status: str) -> None:
        if name in self._armed:
            run, kill, timer = self._armed.pop(name)
            timer.cancel()
            # A step that was skipped has not been met, and one that failed must be seen to fail the run.
            if status in ("ok", "changed"):
                self._strike(run, kill, "after")

    def finish(self) -> None:
        """Call when the run has ended."""
        for _run, _kill, timer in self._armed.values():
            timer.cancel()
            timer.join()

    def _strike(self, run: Run, kill: Kill, moment: str) -> None:
        with self._striking:
            if not self.struck and run.is_running:
                self.struck, self.moment = kill, moment
                run.kill(with_workers=True)
