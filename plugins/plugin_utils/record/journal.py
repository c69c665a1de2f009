"""A file of events, by which a run's processes tell each other what happens. Ansible's workers share no memory."""

from __future__ import annotations

import fcntl
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import get_args

from ...module_utils.records import dump, load
from .events import Event

_KINDS = {kind.__name__: kind for kind in get_args(Event)}


class Journal:
    def __init__(self, path: Path) -> None:
        self._path, self._position = path, 0

    @contextmanager
    def locked(self) -> Iterator[None]:
        with self._path.open("ab") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX)
            yield

    def append(self, events: Iterable[Event]) -> None:
        with self._path.open("a") as stream:
            stream.write("".join(json.dumps([type(event).__name__, dump(event)]) + "\n" for event in events))

    def news(self) -> list[Event]:
        """Since the last call, also if that was made by the process from which this one was forked."""
        with self._path.open("rb") as stream:
            stream.seek(self._position)
            lines = [line for line in stream if line.endswith(b"\n")]
        self._position += sum(map(len, lines))
        return [load(_KINDS[kind], values) for kind, values in map(json.loads, lines)]
