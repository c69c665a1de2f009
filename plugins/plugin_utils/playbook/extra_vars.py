"""Values that `-e name=value` has cut short at a space."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import takewhile

from ansible import context
from ansible.parsing.splitter import split_args


def cut_values(*names: str) -> Iterator[str]:
    for option in context.CLIARGS.get("extra_vars") or ():
        words = [word.strip() for word in split_args(option)] if option[:1] not in "@[{" else []
        for position, word in enumerate(words):
            name, dummy, value = word.partition("=")
            lost = list(takewhile(lambda later: "=" not in later, words[position + 1 :]))
            if name in names and lost:
                whole = json.dumps({name: " ".join([value, *lost])})
                yield f"{name} is only '{value}', since -e splits at spaces. Give it as JSON: -e '{whole}'"
