"""The HTTP headers in containerd's files. A registry may take any of them for a credential."""

from __future__ import annotations

import re

from ..support.scrubber import REMOVED

# A table of that name, up to the next table; or a key of that name, with its inline table or its further keys.
_HEADERS = re.compile(
    r"""[.\[]["']?headers?["']?\](?s:.*?)(?=^\s*\[[^"'\n]|\Z)|\bheaders?\s*(=\s*\{[^}]*|\..*)""", re.M
)
_VALUE = re.compile(r"""("(\\.|[^"\\\n])*"|'[^'\n]*')(?P<is_key>\s*=)?""")


def without_headers(toml: str) -> str:
    def masked(value: re.Match[str]) -> str:
        return value[0] if value["is_key"] else f'"{REMOVED}"'

    return _HEADERS.sub(lambda found: _VALUE.sub(masked, found[0]), toml)
