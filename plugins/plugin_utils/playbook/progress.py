"""Shows that a long task is alive. It runs on the controller, so it costs no remote process and no request."""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Callable, Sequence

from ansible.utils.display import Display

from .log import printable

QUIET_SECONDS = 30
_MOST_NAMED = 3


def _display(line: str) -> None:
    Display().display(printable(line), stderr=True)


class Progress:
    """While it is entered, shows a line whenever there has been none for a while."""

    def __init__(
        self, host: str, task: str, quiet_seconds: float = QUIET_SECONDS, show: Callable[[str], None] = _display
    ) -> None:
        self._host, self._task, self._quiet_seconds, self._show = host, task, quiet_seconds, show
        self._detail = ""
        self._began = self._last_line = time.monotonic()
        self._ended = threading.Event()
        self._ticker = threading.Thread(target=self._tick, args=(os.getppid(),), daemon=True)

    def __enter__(self) -> Progress:
        self._ticker.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._ended.set()
        self._ticker.join()

    def now_at(self, steps: Sequence[str]) -> None:
        """What the coming lines say of the work under way."""
        more = len(steps) - _MOST_NAMED
        self._detail = "; ".join([*steps[:_MOST_NAMED], *([f"{more} more"] if more > 0 else [])])

    def waiting_for(self, what: str) -> None:
        """Shows a line at once."""
        self._line(f"waiting for {what}")

    def _tick(self, parent: int) -> None:
        # A worker can outlive a killed run. Nobody reads its lines then, and they would fill the pipe and block it.
        while not self._ended.wait(self._quiet_left()) and os.getppid() == parent:
            if self._quiet_left() <= 0:
                self._line(f"{self._host} is still at: {self._task}" + (f" ({self._detail})" if self._detail else ""))

    def _quiet_left(self) -> float:
        return self._last_line + self._quiet_seconds - time.monotonic()

    def _line(self, text: str) -> None:
        self._last_line = time.monotonic()
        self._show(f"After {self._last_line - self._began:.0f} s, {text}")
