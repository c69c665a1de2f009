"""Takes keys, tokens and passwords out of text: by their shape, by the name before them, and by their known value."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import quote, quote_plus
from xml.sax.saxutils import escape

from . import by_name, by_shape, in_pairs, in_xml, layers
from .log_text import as_narrow_text
from .secret_names import is_secret_flag, secret_keys
from .spans import Span

REMOVED = "[removed]"
# A shorter value would be found in most lines, and the gaps would spell it out.
SHORTEST_SECRET = 4
_SHORTEST_BASE64 = 6


class Scrubber:
    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: set[str] = set()
        self._known: set[str] = set()
        self.learn(secrets)

    def learn(self, secrets: Iterable[str]) -> None:
        new = {secret for secret in secrets if len(secret) >= SHORTEST_SECRET} - self._secrets
        self._secrets |= new
        self._known.update(*map(spellings, new))

    def text(self, text: str) -> str:
        """Every rule sees the original, so that none hides from another the name or the rest of a secret."""
        spans = [*self._known_spans(text), *by_shape.spans(text), *layers.spans(text, _named_spans)]
        pieces: list[str] = []
        position = 0
        for start, end in sorted(span for span in spans if span[0] < span[1]):
            if start > position or not pieces:
                pieces += [text[position:start], REMOVED]
            position = max(position, end)
        return "".join([*pieces, text[position:]])

    def data(self, value: Any, *, is_secret: bool = False) -> Any:
        """For parsed JSON, which stays valid."""
        if isinstance(value, Mapping):
            secret = secret_keys(value)
            return {
                self.text(key): self.data(item, is_secret=is_secret or key in secret) for key, item in value.items()
            }
        if isinstance(value, list):
            pairs = zip([None, *value], value, strict=False)
            return [self.data(item, is_secret=is_secret or is_secret_flag(before)) for before, item in pairs]
        if is_secret and value and value is not True:
            return REMOVED
        return self.text(value.replace("\x00", "")) if isinstance(value, str) else value

    def _known_spans(self, text: str) -> Iterator[Span]:
        for form in self._known:
            start = text.find(form)
            while start >= 0:
                yield start, start + len(form)
                start = text.find(form, start + 1)


def _named_spans(text: str) -> Iterator[Span]:
    for rule in (by_name, in_pairs, in_xml):
        yield from rule.spans(text)


def spellings(secret: str) -> set[str]:
    """How a value may stand in a log or a configuration file."""
    forms = {secret, secret.replace("'", "''"), escape(secret), escape(secret, {'"': "&quot;", "'": "&apos;"})}
    # Go leaves the last set of characters as they are in an address's password.
    for escaped in (quote(secret), quote(secret, safe=""), quote_plus(secret), quote(secret, safe="$&+,;=")):
        forms |= {escaped, re.sub(r"%..", lambda found: found[0].lower(), escaped)}
    for ascii_only in (True, False):
        once = json.dumps(secret, ensure_ascii=ascii_only)[1:-1]
        for quoted in (once, re.sub(r"[<>&]", lambda found: f"\\u{ord(found[0]):04x}", once)):
            forms |= {quoted, json.dumps(quoted, ensure_ascii=False)[1:-1]}
    for encoding in ("utf-8", "utf-16-le", "utf-16-be", "cp1252"):
        content = secret.encode(encoding, "replace")
        # As it reads in a line whose encoding cannot be told.
        forms.add(content.decode("cp1252", "replace").replace("\x00", ""))
        forms |= {as_narrow_text(content), content.hex(), content.hex().upper(), *_in_base64(content)}
    # Beyond Latin letters, one line does not always show its byte order.
    forms.add((secret.encode("utf-16-be", "replace")[1:] + b"\x00").decode("utf-16-le", "replace"))
    forms.add((b"\x00" + secret.encode("utf-16-le", "replace")[:-1]).decode("utf-16-be", "replace"))
    return {form for form in forms if len(form) >= SHORTEST_SECRET and form.strip("?")}


def _in_base64(content: bytes) -> Iterator[str]:
    """The characters that do not depend on its neighbours, at each of the three offsets in a longer text."""
    for offset in range(3):
        encoded = base64.b64encode(bytes(offset) + content).decode()
        own = encoded[-(-offset * 4 // 3) : (offset + len(content)) * 4 // 3]
        if len(own) >= _SHORTEST_BASE64:
            yield from (own, own.replace("+", "-").replace("/", "_"))
