"""When each node was out of service, as bars across the run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from ...module_utils.stamps import stamp_of
from ...module_utils.wording import counted
from ..fleet.host import DRAIN
from . import record as kept
from .record import NodeRecord, Record, seconds_between

# With more nodes than this, those that went together share a row. With more waves, neighbours do.
_MOST_ROWS = 40
_MOST_TICKS = 6
_TICK_SECONDS = (1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14400, 21600, 43200, 86400)

# A bar's kinds, in the order in which they are painted.
KINDS = {
    "out": "Out of service",
    "drain": "Being drained",
    "live": "Changed with no drain",
    "bad": "Failed, or rolled back",
}


@dataclass(frozen=True)
class Bar:
    kind: str
    since: str
    until: str
    # In percent of the run.
    left: float
    width: float


@dataclass(frozen=True)
class Row:
    title: str
    bars: list[Bar]
    # The longest that one of its nodes was out of service.
    seconds: int
    is_out: bool


@dataclass(frozen=True)
class Timeline:
    rows: list[Row]
    # Each one's place in percent, and its time.
    ticks: list[tuple[float, str]]
    legend: dict[str, str]


def duration(seconds: int) -> str:
    minutes, hours = seconds // 60 % 60, seconds // 3600
    if seconds < 60:
        return f"{seconds} s"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min {seconds % 60} s"


def timeline(record: Record) -> Timeline:
    length = max(1, seconds_between(record.started, record.updated))

    def bar_of(kind: str, since: str, until: str) -> Bar:
        left, width = seconds_between(record.started, since), seconds_between(since, until)
        # The shortest must still show.
        return Bar(
            kind, since, until, round(min(99.6, 100 * left / length), 2), round(max(0.4, 100 * width / length), 2)
        )

    rows = []
    for title, nodes in _groups([node for node in record.nodes if node.turns or node.cordons]):
        spans = {span for node in nodes for span in _spans(node, record.updated)}
        bars = [bar_of(*span) for span in sorted(spans, key=lambda span: (list(KINDS).index(span[0]), span))]
        rows.append(Row(title, bars, max(n.out_of_service_seconds for n in nodes), any(n.is_out for n in nodes)))
    shown = {found.kind for row in rows for found in row.bars}
    return Timeline(rows, list(_ticks(record, length)), {kind: KINDS[kind] for kind in KINDS if kind in shown})


def _groups(nodes: list[NodeRecord]) -> Iterator[tuple[str, list[NodeRecord]]]:
    """In the order of their first turns. A node that went wrong keeps a row of its own."""
    places = {start: place for place, start in enumerate(sorted(set(map(_start, nodes))))}
    together = defaultdict(list)
    for node in sorted(nodes, key=_start):
        stands_out = len(nodes) <= _MOST_ROWS or node.result in (kept.FAILED, kept.ROLLED_BACK)
        together[node.host if stands_out else places[_start(node)] * _MOST_ROWS // len(places)].append(node)
    for found in together.values():
        first, last, size = _start(found[0])[1], _start(found[-1])[1], counted(len(found), "node")
        waves = f"Wave {first}: " if first == last else f"Waves {first}-{last}: "
        yield found[0].host if len(found) == 1 else waves * bool(first and last) + size, found


def _start(node: NodeRecord) -> tuple[str, int]:
    return (node.turns[0].began, node.turns[0].wave or 0) if node.turns else ("", 0)


def _spans(node: NodeRecord, now: str) -> Iterator[tuple[str, str, str]]:
    for cordon in node.cordons:
        yield "out", cordon.since, cordon.until or now
    for turn in node.turns:
        end = turn.ended or now
        yield ("drain", turn.began, turn.drained or end) if turn.cost == DRAIN else ("live", turn.began, end)
        if turn.result in (kept.FAILED, kept.ROLLED_BACK):
            yield "bad", turn.drained or turn.began, end


def _ticks(record: Record, length: int) -> Iterator[tuple[float, str]]:
    step = next((step for step in _TICK_SECONDS if length / step <= _MOST_TICKS), length)
    start = int(datetime.fromisoformat(record.started).timestamp())
    for moment in range(start + -start % step, start + length + 1, step):
        # A label at either end would be cut off.
        if 6 <= (place := round(100 * (moment - start) / length, 2)) <= 94:
            yield place, stamp_of(moment)[11 : 19 if step < 60 else 16]
