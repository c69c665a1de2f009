"""Values that `-e name=value` has cut short at a space."""

from __future__ import annotations

import json
from collections.abc import Iterator

from ansible import context
from ansible.parsing.splitter import parse_kv


def cut_values(*names: str) -> Iterator[str]:
    for option in context.CLIARGS.get("extra_vars") or ():
        pairs = parse_kv(option) if option[:1] not in "@[{" else {}
        for name in names if "_raw_params" in pairs else ():
            if name in pairs:
                whole = json.dumps({name: f"{pairs[name]} {pairs['_raw_params']}"})
                yield f"{name} is only '{pairs[name]}', since -e splits at spaces. Give it as JSON: -e '{whole}'"
