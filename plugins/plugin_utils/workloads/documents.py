"""Turns a file's bytes into documents, as kubectl would read them.

A file may hold Secrets, so an error gives the line and never the text. YAML is built from the parser's events:
PyYAML's own loader recurses without limit, and types dates, `=` and `1:30` in ways that Kubernetes does not.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

DEEPEST = 100
# The values that aliases may add to one file. Every 100 characters of text count as one more.
MOST_ALIASED = 400_000
_TOO_DEEP = f"is nested more than {DEEPEST} levels deep, which no manifest is. Leave it out."
_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_WORDS: dict[str, bool | None] = {
    spelling: value
    for value, words in (
        (None, ("", "~", "null")),
        (True, ("y", "yes", "on", "true")),
        (False, ("n", "no", "off", "false")),
    )
    for word in words
    for spelling in (word, word.capitalize(), word.upper())
}
_NUMBER = re.compile(r"[-+]?(?:(0[0-7]+)|(0[box][0-9a-f]+)|(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?)", re.I)
_LONGEST_NUMBER = 64
_TYPED_TAGS = tuple(f"tag:yaml.org,2002:{name}" for name in ("bool", "float", "int", "null"))
_NO_KEY = object()
_ADVICE = {
    r"\{\{": "It seems to be a template: render it first, for instance with `helm template`.",
    r"^ *\t": "Indent with spaces, not tabs.",
    "\xa0": "Replace the no-break spaces there, which come from copying a web page, with plain ones.",
    "^```": "Remove the lines of backticks, which belong to Markdown.",
}
_SPACE = re.compile(r"\s*")


class Unreadable(ValueError):
    """The end of a sentence that begins with the file's name."""


def documents(content: bytes) -> list[Any]:
    # A stray byte of a legacy code page can only be in a comment or in text that no rule reads.
    text = content.decode(json.detect_encoding(content), errors="replace")
    # Files that were joined end to end keep their byte order marks.
    text = text.replace("\ufeff", "")
    if text.lstrip()[:1] in ("{", "["):
        try:
            return list(_json_documents(text))
        except json.JSONDecodeError:
            pass  # YAML may begin so too.
    return _yaml_documents(_without_helm_chatter(text))


def _json_documents(text: str) -> Iterator[Any]:
    """jq writes one after another."""
    decoder, position = json.JSONDecoder(parse_int=_scalar, parse_float=_scalar), 0
    while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            document, position = decoder.raw_decode(text, position)
        except RecursionError:
            raise Unreadable(_TOO_DEEP) from None
        level = [document]
        for _depth in range(DEEPEST):
            inner = (
                item.values() if isinstance(item, dict) else item for item in level if isinstance(item, (dict, list))
            )
            level = [item for items in inner for item in items if isinstance(item, (dict, list))]
        if level:
            raise Unreadable(_TOO_DEEP)
        yield document


def _without_helm_chatter(text: str) -> str:
    """`helm install --dry-run` and `helm get all` put a header before the manifests, and free text after them."""
    start = re.search(r"^(HOOKS|MANIFEST):\r?$", text, re.MULTILINE)
    if not start or not re.search(r"^REVISION: [0-9]", text[: start.start()], re.MULTILINE):
        return text
    manifests = re.split(r"^NOTES:\r?$", text[start.start() :], maxsplit=1, flags=re.MULTILINE)[0]
    return "\n" * text.count("\n", 0, start.start()) + re.sub(r"(?m)^(HOOKS|MANIFEST):(?=\r?$)", "", manifests)


def _yaml_documents(text: str) -> list[Any]:
    builder = _Builder()
    try:
        for event in yaml.parse(text, _LOADER):
            builder.take(event)
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        # Some versions of libyaml look ahead over a row of brackets, and stop at a limit of their own.
        if "nesting depth" in str(getattr(error, "problem", "")):
            raise Unreadable(_TOO_DEEP) from None
        if mark is None:
            raise Unreadable("holds control characters, so it is not text. Save it as UTF-8.") from None
        raise _malformed(mark, _advice(text, mark.line)) from None
    except _Malformed as error:
        raise _malformed(error.args[0], _advice(text, error.args[0].line, error.args[1])) from None
    return builder.documents


class _Malformed(Exception):
    """Takes a mark, and advice."""


def _malformed(mark: Any, advice: str) -> Unreadable:
    return Unreadable(f"is neither YAML nor JSON at line {mark.line + 1}, column {mark.column + 1}. {advice}")


def _advice(text: str, line_index: int, otherwise: str = "Check the indentation and the quotes there.") -> str:
    near = text.split("\n", line_index + 1)[max(line_index - 1, 0) : line_index + 1]
    return next((advice for sign, advice in _ADVICE.items() if re.search(sign, "\n".join(near), re.M)), otherwise)


def _scalar(text: str) -> Any:
    """What unquoted text means."""
    if text in _WORDS:
        return _WORDS[text]
    digits = text.replace("_", "")
    match = len(text) <= _LONGEST_NUMBER and text[0] != "_" and _NUMBER.fullmatch(digits)
    if not match:
        return text
    try:
        number = int(digits, 8) if match[1] else int(digits, 0) if match[2] else float(digits)
    except ValueError:
        return text
    return int(number) if isinstance(number, float) and number.is_integer() else number


@dataclass
class _Node:
    value: Any
    anchor: str | None = None
    # With every alias written out: how many values it holds, and how many levels.
    size: int = 1
    height: int = 0
    key: Any = _NO_KEY


class _Builder:
    def __init__(self) -> None:
        self.documents: list[Any] = []
        self._open: list[_Node] = []
        self._anchors: dict[str, _Node] = {}
        self._aliased = 0

    def take(self, event: Any) -> None:
        if isinstance(event, yaml.ScalarEvent):
            is_typed = (event.implicit[0] or event.tag in _TYPED_TAGS) and not self._expects_key()
            value = _scalar(event.value) if is_typed else event.value
            self._add(_Node(value, event.anchor, 1 + len(event.value) // 100), event)
        elif isinstance(event, yaml.CollectionStartEvent):
            self._open.append(_Node({} if isinstance(event, yaml.MappingStartEvent) else [], event.anchor, height=1))
            if len(self._open) > DEEPEST:
                raise Unreadable(_TOO_DEEP)
        elif isinstance(event, yaml.CollectionEndEvent):
            self._add(self._open.pop(), event)
        elif isinstance(event, yaml.AliasEvent):
            self._add(self._expand(event), event)

    def _expects_key(self) -> bool:
        return bool(self._open) and isinstance(self._open[-1].value, dict) and self._open[-1].key is _NO_KEY

    def _expand(self, alias: Any) -> _Node:
        node = self._anchors.get(alias.anchor)
        if node is None:
            advice = "An alias must follow the whole of its anchor's value. If this is text, put it in quotes."
            raise _Malformed(alias.start_mark, advice)
        self._aliased += node.size
        if self._aliased > MOST_ALIASED:
            raise Unreadable(
                f"has aliases that expand to more than {MOST_ALIASED:,} values. Use fewer, or leave it out."
            )
        if len(self._open) + node.height > DEEPEST:
            raise Unreadable(_TOO_DEEP)
        return node

    def _add(self, node: _Node, event: Any) -> None:
        if node.anchor:
            self._anchors[node.anchor] = node
        if not self._open:
            self.documents.append(node.value)
            return
        parent = self._open[-1]
        parent.size += node.size
        parent.height = max(parent.height, node.height + 1)
        if isinstance(parent.value, list):
            parent.value.append(node.value)
        elif parent.key is _NO_KEY:
            if node.height:
                raise _Malformed(event.start_mark, "A key must be text.")
            if node.value == "kind" and len(self._open) == 1 and "kind" in parent.value:
                raise _Malformed(event.start_mark, "A second object begins near there. Put a line of --- before it.")
            parent.key = str(node.value)
        else:
            _assign(parent.value, parent.key, node.value)
            parent.key = _NO_KEY


def _assign(mapping: dict[str, Any], key: str, value: Any) -> None:
    merged = value if isinstance(value, list) else [value]
    if key == "<<" and all(isinstance(item, dict) for item in merged):
        # Unlike in YAML's specification, what is merged in replaces the keys above it.
        for item in reversed(merged):
            mapping.update(item)
    else:
        mapping[key] = value
