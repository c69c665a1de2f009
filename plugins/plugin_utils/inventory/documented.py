"""The collection's variables, as the `main` entries of its roles' argument specs list them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

_ROLES = Path(__file__).parents[3] / "roles"


@dataclass(frozen=True)
class Documented:
    name: str
    role: str
    role_summary: str
    description: str
    # Only a variable that no settings dataclass reads has its default in the spec.
    default: Any = None


def documented_variables() -> Iterator[Documented]:
    """A variable that several roles document is given once for each."""
    for path in sorted(_ROLES.glob("*/meta/argument_specs.yml")):
        main = yaml.safe_load(path.read_bytes())["argument_specs"].get("main", {})
        for name, option in (main.get("options") or {}).items():
            written = option.get("description", "")
            description = written if isinstance(written, str) else " ".join(written)
            yield Documented(name, path.parts[-3], main["short_description"], description, option.get("default"))
