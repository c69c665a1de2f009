"""Finds the secrets that can be told by how they look."""

from __future__ import annotations

import re
from collections.abc import Iterator

from .spans import Span, span_at

_SHAPES = [
    re.compile(pattern)
    for pattern in (
        # A JWT, also one that is cut short.
        r"(eyJ[\w-]{8,}(?:\.[\w-]*){0,4})",
        # A bootstrap token. The part before the dot is its public name.
        r"\.(?<=[a-z0-9]{6}\.)([a-z0-9]{16})(?![a-z0-9])",
        # The user and password of a web address, even with characters that should have been escaped.
        r"://([^\s/\"]{1,512})@",
        r"://([^\s/:@\"]{1,128}:[^\s\"]{1,512})@(?!sha256:)",
        r"(?i)proxy[\"']?[=:] ?[\"']?([^\s/:@\"']{1,128}:(?!//)[^\s\"]{1,512})@",
        # An HTTP credential. A plain word after the scheme is prose.
        r"(?:[Bb]earer|Basic|Negotiate|NTLM) +(?![A-Za-z][a-z]*\b(?![\w+/=~-]|\.\w))([\w+/=.~-]{6,})",
        # What signs a temporary download address.
        r"(?i)[?&](?:sig|signature|x-amz-signature|x-goog-signature)=([^\s&\"']+)",
        # The headers with which a kubelet fetches its static pods, in its configuration or as a flag.
        r"(?m)^ ?\"?staticPodURLHeader\"?:.*\n((?:  .*\n){0,200}  .*)",
        r"--manifest-url-header(?:=|: )([^\n\"]{1,512}?)(?= --|, --|[\n\"]|\Z)",
        # A kubelet logs all of a container that it cannot start. Any of its variables may be a secret.
        r"EnvVar\{Name:[^,\n]{1,256},Value:((?s:.{0,32768}?)(?=,ValueFrom:)|.*)",
    )
]
_KEY_BEGINS = re.compile(r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----")
_KEY_ENDS = re.compile(r"-----END [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----")
_LONGEST_KEY = 32768
_LINES_OF_KEY = re.compile(r"(?:[A-Za-z0-9+/=]{16,}|\s|\\{1,4}[rn])*")
_LAST_LINE_OF_KEY = re.compile(r"(?<![A-Za-z0-9+/])([A-Za-z0-9+/]+=*)(?:\s|\\{1,4}[rn])*(?:\n[^\n]*)?\Z")
_BASE64 = re.compile(r"[A-Za-z0-9+/]{60,}=*")


def spans(text: str) -> Iterator[Span]:
    yield from _shape_spans(text)
    yield from _key_spans(text)


def _shape_spans(text: str) -> Iterator[Span]:
    for shape in _SHAPES:
        yield from (found.span(1) for found in shape.finditer(text))
    # The lines of a key, or a whole one in base64 again. Digests and paths have few capitals or none.
    for found in _BASE64.finditer(text):
        if min(sum(map(str.isupper, found[0])), sum(map(str.islower, found[0]))) >= 8:
            yield found.span()


def _key_spans(text: str) -> Iterator[Span]:
    """Where the start or the end of a key is cut off, its full lines are found as base64."""
    for begin in _KEY_BEGINS.finditer(text):
        end = _KEY_ENDS.search(text, begin.end(), begin.end() + _LONGEST_KEY)
        yield begin.start(), end.end() if end else span_at(_LINES_OF_KEY, text, begin.end())[1]
    for end in _KEY_ENDS.finditer(text):
        start = max(0, text.rfind("\n", 0, max(0, text.rfind("\n", 0, end.start()))), end.start() - 400)
        last = _LAST_LINE_OF_KEY.search(text, start, end.start())
        yield (last or end).start(), end.end()
