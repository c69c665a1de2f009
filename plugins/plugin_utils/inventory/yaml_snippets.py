"""Writes variables as YAML that an operator can paste into the inventory."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

import yaml


def as_yaml(variables: Mapping[str, Any]) -> str:
    text: str = yaml.dump(variables, Dumper=_Dumper, sort_keys=False, width=2**16)
    return text.rstrip()


class _Dumper(yaml.SafeDumper):
    """Marks text that Ansible would take for a template, and repeats a value instead of referring to it."""

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar("!unsafe" if re.search(r"\{[{%#]", value) else tag, value, style)
