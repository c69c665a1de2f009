"""Times as the Kubernetes API and the reports write them. Such stamps sort by time."""

from __future__ import annotations

import calendar
import time
from typing import Any, Mapping

_FORMAT = "%Y-%m-%dT%H:%M:%SZ"


def stamp_of(seconds: float) -> str:
    return time.strftime(_FORMAT, time.gmtime(seconds))


def seconds_of(stamp: str) -> int:
    return calendar.timegm(time.strptime(stamp, _FORMAT))


def created(raw: Mapping[str, Any]) -> int:
    return seconds_of(raw["metadata"]["creationTimestamp"])
