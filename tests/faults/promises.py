"""What a job promises of each of its hosts, and the rules that hold it to that. Each finding starts with its rule."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from tests.watcher import Event

# What was read from one host, and of it from the API server, by names that fit "its ... is".
Facts = Mapping[str, object]
# By host.
Reading = Mapping[str, Facts]


@dataclass(frozen=True)
class Promise:
    # The facts' values at the end.
    values: Facts = field(default_factory=dict)
    # The same, but at every kill too.
    always: Facts = field(default_factory=dict)
    # The facts that differ from what they were at the start, and those that do not.
    new: Sequence[str] = ()
    kept: Sequence[str] = ()
    # The fact that changes each time that the work is done, if it may be done only once.
    once: str = ""


def _others(wanted: Facts, now: Facts) -> list[str]:
    return [f"its {name} is {now[name]!r}, not {value!r}" for name, value in wanted.items() if now[name] != value]


def _unmet(promise: Promise, start: Facts, now: Facts) -> list[str]:
    return [
        *_others({**promise.values, **{name: start[name] for name in promise.kept}}, now),
        *(f"its {name} is not new" for name in promise.new if now[name] == start[name]),
    ]


def undone(promises: Mapping[str, Promise], start: Reading, end: Reading) -> list[str]:
    return [f"done: {host}: {text}" for host, own in promises.items() for text in _unmet(own, start[host], end[host])]


def broken(promises: Mapping[str, Promise], now: Reading) -> list[str]:
    return [f"whole: {host}: {text}" for host, own in promises.items() for text in _others(own.always, now[host])]


def repeated(promises: Mapping[str, Promise], readings: Sequence[Reading]) -> list[str]:
    """`readings` are from the start, after each kill, and from the end. A host is finished once its promise is met."""
    found = []
    for host, promise in promises.items():
        start, *later = (reading[host] for reading in readings)
        finished = next((index for index, now in enumerate(later) if not _unmet(promise, start, now)), len(later))
        if promise.once and len({repr(now[promise.once]) for now in later[finished:]}) > 1:
            found.append(f"repeat: {host}: its {promise.once} changed again after it was finished")
    return found


def cordoned_again(events: Iterable[Event]) -> list[str]:
    times: Counter[str] = Counter()
    cordoned: dict[str, bool] = {}
    for event in sorted(events, key=lambda event: event.revision):
        if event.kind == "nodes":
            times[event.name] += event.withdrawn and not cordoned.get(event.name)
            cordoned[event.name] = event.withdrawn
    return [f"repeat: {name} was cordoned {count} times" for name, count in sorted(times.items()) if count > 1]
