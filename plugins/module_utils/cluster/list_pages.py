"""Reads one page of an API list. A large cluster's pods are a gigabyte of JSON, and this is most of a plan's time."""

from __future__ import annotations

import json
import re
from typing import Any, Generator

_ITEMS = '"items":['
_MANAGED_FIELDS = ',"managedFields":[{'
_END_OF_METADATA = '},"spec":{'
_GAP = re.compile(r"[\s,]*")


def read_page(text: str) -> Generator[dict[str, Any], None, str]:
    """Yields the items, and returns the token for the next page.

    One item at a time stays in the processor's cache, which halves the time.
    """
    start = text.find(_ITEMS)
    if start >= 0:
        decode, position = json.JSONDecoder().raw_decode, _after_gap(text, start + len(_ITEMS))
        while not text.startswith("]", position):
            item, end = decode(text, position)
            yield item
            position = _after_gap(text, end)
        text = text[: start + len(_ITEMS)] + text[position:]
    page = json.loads(text)
    yield from page.get("items") or []
    return str(page["metadata"].get("continue") or "")


def _after_gap(text: str, position: int) -> int:
    gap = _GAP.match(text, position)
    return gap.end() if gap else position


def without_managed_fields(text: str) -> str:
    """For objects with a spec. Half of a pod is this bookkeeping, and skipping it is far cheaper than parsing it.

    Neither mark can occur inside a string, where quotes are escaped. Text in another layout stays as it is.
    """
    kept, position = [], 0
    start = text.find(_MANAGED_FIELDS)
    while start >= 0:
        end = text.find(_END_OF_METADATA, start)
        if end < 0:
            break
        if text.endswith("}]", start, end):
            kept.append(text[position:start])
            position = end
        start = text.find(_MANAGED_FIELDS, end)
    return "".join([*kept, text[position:]])
