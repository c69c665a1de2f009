"""What passes between the module kube_support and its action plugin."""

from __future__ import annotations

import base64
import gzip
import json
from typing import Any, Dict

Item = Dict[str, Any]

ARGUMENTS: dict[str, dict[str, Any]] = {
    "step": {"type": "str", "required": True, "choices": ["plan", "secrets", "host", "cause", "cluster", "archive"]},
    "plan": {"type": "dict"},
    "request": {"type": "dict"},
}


def packed(name: str, content: bytes, skipped: int = 0) -> Item:
    return {"name": name, "content": base64.b64encode(gzip.compress(content, 6)).decode(), "skipped": skipped}


def report(name: str, value: Any) -> Item:
    return {**packed(name, json.dumps(value).encode()), "is_json": True}


def absent(name: str, reason: str) -> Item:
    return {"name": name, "error": reason}
