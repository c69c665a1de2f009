"""What the check reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

REJECTED, FAILS, UNSTEERED, IGNORED = EFFECTS = ("rejected", "fails", "unsteered", "ignored")
# Worth knowing, though it may do no harm. It is no finding.
NOTE = "note"
_LONGEST_QUOTE = 253


class Problem(NamedTuple):
    """A message may quote names, images and selectors. It never quotes a value that could be a secret."""

    field: str
    effect: str
    message: str


@dataclass(frozen=True)
class Finding:
    object: str
    namespace: str
    source: str
    field: str
    effect: str
    message: str

    @property
    def is_fatal(self) -> bool:
        return self.effect in (REJECTED, FAILS)


def shown(text: str) -> str:
    """A manifest's text, made safe for one line of a terminal."""
    line = "".join(letter if letter.isprintable() else "?" for letter in text[:_LONGEST_QUOTE])
    return line if len(text) <= _LONGEST_QUOTE else f"{line}..."
