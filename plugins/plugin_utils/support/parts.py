"""One host's share of the archive. Nothing enters it but through the scrubber."""

from __future__ import annotations

import base64
import gzip
import json
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from .log_text import decode
from .scrubber import Scrubber


@dataclass
class Part:
    files: dict[str, str] = field(default_factory=dict)
    missing: list[str] = field(default_factory=list)
    shortened: list[str] = field(default_factory=list)


def part_from(items: Iterable[Mapping[str, Any]], scrubber: Scrubber) -> Part:
    """An item has a `name`, and an `error` or `content`: gzip in base64, less the `skipped` bytes at its start."""
    part = Part()
    for item in items:
        name = safe_name(scrubber.text(item["name"]))
        if item.get("error"):
            part.missing.append(f"{name}: {' '.join(scrubber.text(item['error']).split())}")
            continue
        text = decode(gzip.decompress(base64.b64decode(item["content"] or "")))
        if item.get("skipped"):
            # The cut may have gone through a secret, whose rest no rule would know.
            text = text.partition("\n")[2]
            part.shortened.append(f"{name}: only its end; {item['skipped']} bytes before that are left out")
        while name in part.files:
            name += "_"
        is_report = item.get("is_json") and not item.get("skipped")
        part.files[name] = _as_json(scrubber.data(json.loads(text))) if is_report else scrubber.text(text)
    return part


def safe_name(name: str) -> str:
    """A name that can be unpacked on any system, and only below the archive's own folder."""
    pieces = (re.sub(r'[\x00-\x1f<>:"|?*]', "_", piece) for piece in re.split(r"[/\\]", name))
    return "/".join(piece for piece in pieces if piece.strip(". ")) or "_"


def _as_json(value: Any) -> str:
    return json.dumps(value, indent=1, sort_keys=True, ensure_ascii=False) + "\n"
