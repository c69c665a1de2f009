"""Pairs of inventories, drawn from the table of settings."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from tests.oracle.settings import Setting

# By group, its variables.
Inventory = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Pair:
    a: Inventory
    b: Inventory


def added(first: Any, second: Any) -> Any:
    """Several settings may each give a part of one variable."""
    if isinstance(first, Mapping) and isinstance(second, Mapping):
        return {**first, **{key: added(first.get(key), item) for key, item in second.items()}}
    return [*first, *second] if isinstance(first, list) else second


def inventory(chosen: Sequence[tuple[Setting, Any]]) -> Inventory:
    found: Inventory = {}
    for setting, _value in chosen:
        found = added(found, {setting.group: setting.beside})
    for setting, value in chosen:
        found = added(found, {setting.group: {} if value is None else {setting.variable: value}})
    return found


def draw(seed: int, settings: Sequence[Setting], changing: float = 1.0) -> Pair:
    """`changing` is the share of the settings that differ between the two."""
    dice, a, b = random.Random(seed), [], []
    for setting in settings:
        first, second = dice.choice(setting.changes)
        a.append((setting, first))
        b.append((setting, second if dice.random() < changing else first))
    return Pair(inventory(a), inventory(b))


def alone(setting: Setting) -> list[Pair]:
    """With no other change that would give a host its turn anyway."""
    return [Pair(inventory([(setting, first)]), inventory([(setting, second)])) for first, second in setting.changes]
