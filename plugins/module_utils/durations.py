"""Lengths of time as Go's programs read them."""

from __future__ import annotations

import re

_SECONDS = {"ns": 1e-9, "us": 1e-6, "\u00b5s": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_PART = rf"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)({'|'.join(_SECONDS)})"


def go_seconds(text: str) -> float | None:
    """None for any other text, and for a negative length."""
    if not re.fullmatch(f"0|({_PART})+", text):
        return None
    return round(sum(float(amount) * _SECONDS[unit] for amount, unit in re.findall(_PART, text)), 9)
