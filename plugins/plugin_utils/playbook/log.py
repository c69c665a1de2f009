"""The lines that an operator reads during a run. They appear under any stdout callback."""

from __future__ import annotations

import re

from ansible import constants
from ansible.utils.display import Display

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """What a host or a pod wrote must not steer the terminal."""
    return _CONTROL_CHARACTER.sub(lambda found: f"\\x{ord(found[0]):02x}", text.replace("\r\n", "\n"))


def say(*lines: str) -> None:
    if lines:
        # A JSON callback owns standard output.
        Display().display(printable("\n".join(lines)), stderr="json" in constants.DEFAULT_STDOUT_CALLBACK)
