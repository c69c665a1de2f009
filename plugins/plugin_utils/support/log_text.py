"""Turns what a log holds into text, so that no secret hides from the scrubber in another encoding.

Each line is judged by itself: the end of a file has no BOM, and PowerShell's >> appends UTF-16 to anything.
"""

from __future__ import annotations

import re

_BOM = re.compile(rb"\A\x00?(\xff\xfe|\xfe\xff|\xef\xbb\xbf)")
# Go and JSON write a NUL so, when a program quotes the UTF-16 output of another.
_NUL = re.compile(r"\x00|\\{1,4}(?:x00|u0000)")
_ASCII = re.compile(r"[\x00-\x7f]+")
# Both bytes of most of these happen to be printable.
_KANA = re.compile(r"[\u3041-\u30ff]")
_READABLE = re.compile(rb"[ -~]{6}")


def decode(content: bytes) -> str:
    return _NUL.sub("", "\n".join(map(_decode_line, content.split(b"\n"))))


def as_narrow_text(content: bytes) -> str:
    try:
        return content.decode().replace("\x00", "")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace").replace("\x00", "")


def _decode_line(line: bytes) -> str:
    line = _BOM.sub(b"", line)
    if b"\x00" not in line:
        return as_narrow_text(line)
    # Splitting leaves the other half of a line feed: before the line in UTF-16LE, after it in UTF-16BE.
    readings = [(line, "utf-16-le"), (line.removeprefix(b"\x00"), "utf-16-le")]
    readings += [(line, "utf-16-be"), (line.removesuffix(b"\x00"), "utf-16-be")]
    texts = [data.decode(encoding, "replace") for data, encoding in readings if len(data) % 2 == 0]
    best = min(texts, key=_oddness, default=None)
    return as_narrow_text(line) if best is None or _hides_ascii(best) else best


def _oddness(text: str) -> int:
    return len(_KANA.sub("", _ASCII.sub("", text)))


def _hides_ascii(text: str) -> bool:
    """ASCII that is misread as UTF-16 looks Chinese, and can be turned back."""
    foreign = _KANA.sub("\n", _ASCII.sub("", text))
    return bool(_READABLE.search(foreign.encode("utf-16-le").replace(b"\x00", b"")))
