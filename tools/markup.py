"""Ansible's documentation markup, for a cell of a Markdown table."""

from __future__ import annotations

import re

# Begins the short description of what only the collection itself may call. It may change in any release.
INTERNAL = "(Internal) "


def markdown(text: str) -> str:
    return re.sub(r"\b(?:RV|[CVOEMU])\(([^)]*)\)", r"`\1`", " ".join(text.split())).replace("|", r"\|")
