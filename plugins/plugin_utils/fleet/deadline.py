"""kube_stop_after, as people write it: a duration, or a time with its zone."""

from __future__ import annotations

import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ...module_utils.settings import seconds, setting

_TIME = re.compile(
    r"(?:(?P<day>[0-9]{4}-[0-9]{2}-[0-9]{2})[Tt ] *)?(?P<time>[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?)(?:\.[0-9]+)?"
    r" *(?P<zone>[+-][0-9]{2}(?::?[0-9]{2})?|[A-Za-z][A-Za-z0-9_/+-]*)?"
)
_EXAMPLES = "Write a duration such as 90m, or a time with its zone, such as 06:00+01:00 or 2027-01-04T06:00Z."
_DAY = 86400


@dataclass(frozen=True)
class Deadline:
    duration: int | None = None
    day: date | None = None
    clock: time = time()
    zone: tzinfo = UTC

    def moment(self, started: float) -> float:
        """A time with no date is the nearest such, so that a run just after 06:00 does not get a whole day."""
        if self.duration is not None:
            return started + self.duration
        today = datetime.fromtimestamp(started, self.zone).date()
        days = [self.day] if self.day else [today + timedelta(shift) for shift in (-1, 0, 1)]
        return min(map(self._on, days), key=lambda moment: abs(moment - started))

    def _on(self, day: date) -> float:
        """Where a change of the clocks leaves two readings, the earlier."""
        return min(datetime.combine(day, self.clock.replace(fold=fold), self.zone).timestamp() for fold in (0, 1))


def deadline(value: Any) -> Deadline:
    written = str(value).strip()
    if isinstance(value, int) and value >= 60:
        raise ValueError(f"is the number {value}, which is also what YAML makes of a time such as 18:00. {_EXAMPLES}")
    if re.fullmatch(r"([0-9]+[hms])+", written.lower()) or (written.isdecimal() and 0 < int(written) <= _DAY):
        return Deadline(duration=min(seconds(written), 10_000 * _DAY))
    found = _TIME.fullmatch(written)
    if not found:
        raise ValueError(f"is '{written}'. {_EXAMPLES}")
    if not found["zone"]:
        raise ValueError(f"is '{written}', which has no zone. {_EXAMPLES}")
    try:
        day = date.fromisoformat(found["day"]) if found["day"] else None
        hour, minute, *second = map(int, found["time"].split(":"))
        return Deadline(day=day, clock=time(hour, minute, sum(second)), zone=_zone(found["zone"]))
    except (ValueError, OSError, ZoneInfoNotFoundError):
        raise ValueError(
            f"is '{written}', and there is no such time or zone. A zone is Z, an offset such as +01:00, or a name such "
            "as Europe/Berlin."
        ) from None


def _zone(name: str) -> tzinfo:
    if name.upper() in ("Z", "UTC", "GMT"):
        return UTC
    if name[0] in "+-":
        return time.fromisoformat(f"00:00{name}").tzinfo or UTC
    # An abbreviation can mean several zones, and ignores summer time.
    if "/" not in name:
        raise ValueError(name)
    return ZoneInfo(name)


def stamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%d %H:%M:%S UTC")


@dataclass(frozen=True)
class WindowSettings:
    kube_stop_after: Deadline | None = setting(deadline, None)
