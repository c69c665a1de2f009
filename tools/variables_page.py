"""Writes docs/reference/variables.md: meanings from the argument specs, and defaults from the settings classes."""

from __future__ import annotations

import dataclasses
import importlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from plugins.module_utils.records import dump
from plugins.plugin_utils.inventory.documented import Documented, documented_variables
from tools.environment import REPOSITORY
from tools.markup import INTERNAL, markdown

PAGE = REPOSITORY / "docs/reference/variables.md"
# A variable is listed under the first role that documents it. Other roles follow these.
ROLE_ORDER = ("fleet", "windows_node", "control_plane_addons", "rolling", "linux_node", "control_plane", "removal")
# For a variable whose default depends on where it is read.
AREA_NAMES = {"AddonSettings": "existing cluster", "ControlPlaneSettings": "new cluster"}
INTRODUCTION = """\
<!-- Written by `make docs` from roles/*/meta/argument_specs.yml and the settings dataclasses. Edit those. -->

# Variables

Joining needs none of these. Set them in the inventory or with `-e`; an empty value means the default.
[The inventory](../inventory.md#values) says how values may be written.
"""
_TYPE_NAMES = {"str": "text", "int": "number", "dict": "mapping", "raw": "several"}
_STATED_DEFAULT = re.compile(r"\s*\bDefault:? (.+?)\.(?=\s+[A-Z]|$)")


def setting_fields() -> Iterator[tuple[str, dataclasses.Field[Any]]]:
    """Each field that is read from a variable, with the name of the dataclass that declares it."""
    for path in sorted((REPOSITORY / "plugins").rglob("*.py")):
        if "= setting(" not in path.read_text():
            continue
        module = importlib.import_module(".".join(path.relative_to(REPOSITORY).with_suffix("").parts))
        for kind in vars(module).values():
            if isinstance(kind, type) and dataclasses.is_dataclass(kind) and kind.__module__ == module.__name__:
                own = (field for field in dataclasses.fields(kind) if field.name in kind.__annotations__)
                yield from ((kind.__name__, field) for field in own if "parser" in field.metadata)


def settings_defaults() -> dict[str, dict[str, str]]:
    """For each variable that a dataclass reads, its default by dataclass. An empty text is no value."""
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for kind, field in setting_fields():
        assert callable(field.default_factory)
        unit = "s" if getattr(field.metadata["parser"], "__name__", "").endswith("seconds") else ""
        found[field.name][kind] = _written(field.default_factory(), unit)
    return dict(found)


def _written(default: Any, unit: str = "") -> str:
    value = dump(default)
    if value in (None, "", [], {}):
        return ""
    return f"`{value if isinstance(value, str) else json.dumps(value)}{unit}`"


def _area(class_name: str) -> str:
    return AREA_NAMES.get(class_name, class_name.removesuffix("Settings"))


def row(entries: Sequence[Documented], defaults: Mapping[str, str]) -> str:
    descriptions = list(dict.fromkeys(markdown(entry.description) for entry in entries))
    default = next(iter(defaults.values()), "")
    stated = _STATED_DEFAULT.search(descriptions[0])
    if len(set(defaults.values())) > 1:
        default = "; ".join(f"{_area(kind)}: {value or 'unset'}" for kind, value in sorted(defaults.items()))
    elif default or len(descriptions) == 1:
        # A default that depends on the host or the cluster is stated in words.
        default = default or (stated[1] if stated else "")
        descriptions = [_STATED_DEFAULT.sub("", description) for description in descriptions]
    kind = _TYPE_NAMES.get(entries[0].type, entries[0].type)
    return f"| `{entries[0].name}` | {kind} | {default or 'unset'} | {'<br>'.join(descriptions)} |"


def render(documented: Iterable[Documented], defaults: Mapping[str, Mapping[str, str]]) -> str:
    by_name: dict[str, list[Documented]] = defaultdict(list)
    for entry in sorted(documented, key=lambda entry: (*ROLE_ORDER, entry.role).index(entry.role)):
        by_name[entry.name].append(entry)
    sections: dict[str, list[str]] = defaultdict(list)
    for name, entries in by_name.items():
        sections[entries[0].role_summary.removeprefix(INTERNAL)].append(row(entries, defaults.get(name, {})))
    tables = (
        f"\n## {heading}\n\n| Variable | Type | Default | Meaning |\n|---|---|---|---|\n" + "\n".join(rows) + "\n"
        for heading, rows in sections.items()
    )
    return INTRODUCTION + "".join(tables)


def current_page() -> str:
    return render(documented_variables(), settings_defaults())


if __name__ == "__main__":
    PAGE.write_text(current_page())
