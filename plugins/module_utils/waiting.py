"""The one way to wait."""

from __future__ import annotations

import time
from typing import Callable, Iterator


def attempts(seconds: float, interval: float = 1) -> Iterator[float]:
    """Yields the seconds spent: at once, and again after each pause, the last time when `seconds` are up."""
    began = time.monotonic()
    while True:
        yield time.monotonic() - began
        if time.monotonic() - began >= seconds:
            return
        time.sleep(interval)


def wait_until(condition: Callable[[], object], seconds: float, interval: float = 0.5) -> bool:
    return any(condition() for dummy in attempts(seconds, interval))
