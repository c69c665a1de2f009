"""The one way to wait."""

from __future__ import annotations

import time
from typing import Callable, Iterator

# Less could be lost in rounding, and the time would never be up.
_SHORTEST_PAUSE = 0.01


def pause(seconds: float) -> None:
    """For a delay that nothing can shorten. Where there is something to look at, use `attempts`."""
    time.sleep(seconds)


def attempts(seconds: float, interval: float = 1, pause: Callable[[float], None] = pause) -> Iterator[float]:
    """Yields the seconds spent: at once, and again after each pause, the last time when `seconds` are up."""
    began = time.monotonic()
    while True:
        yield time.monotonic() - began
        left = seconds - (time.monotonic() - began)
        if left <= 0:
            return
        pause(min(interval, max(left, _SHORTEST_PAUSE)))


def wait_until(condition: Callable[[], object], seconds: float, interval: float = 0.5) -> bool:
    return any(condition() for dummy in attempts(seconds, interval))
