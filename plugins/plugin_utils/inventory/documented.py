"""The collection's variables, as its roles' argument specs list them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from ansible.module_utils.common.yaml import yaml_load

_ROLES = Path(__file__).parents[3] / "roles"


@dataclass(frozen=True)
class Documented:
    name: str
    role: str
    role_summary: str
    description: str
    type: str


def documented_variables() -> Iterator[Documented]:
    """A variable that several roles document is given once for each."""
    for path in sorted(_ROLES.glob("*/meta/argument_specs.yml")):
        entries = yaml_load(path.read_bytes())["argument_specs"]
        role, summary = path.parts[-3], entries["main"]["short_description"]
        for entry in entries.values():
            for name, option in entry.get("options", {}).items():
                yield Documented(name, role, summary, option["description"], option["type"])


@cache
def documented_names() -> frozenset[str]:
    return frozenset(variable.name for variable in documented_variables())
