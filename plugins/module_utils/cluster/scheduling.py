"""Selectors and tolerations, judged as Kubernetes judges them."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, List, Mapping

from .taints import Taint


@dataclass(frozen=True)
class Requirement:
    key: str
    operator: str
    values: List[str] = field(default_factory=list)

    @classmethod
    def from_api(cls, raw: Mapping[str, Any]) -> Requirement:
        return cls(raw["key"], raw["operator"], raw.get("values") or [])

    def holds_for(self, labels: Mapping[str, str]) -> bool:
        value = labels.get(self.key)
        if self.operator in ("Exists", "DoesNotExist"):
            return (value is not None) == (self.operator == "Exists")
        if self.operator in ("In", "NotIn"):
            return (value in self.values) == (self.operator == "In")
        try:
            difference = int(value or "") - int(self.values[0])
        except ValueError:
            return False
        return difference > 0 if self.operator == "Gt" else difference < 0


@dataclass(frozen=True)
class Toleration:
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""

    def covers(self, taint: str) -> bool:
        key, value, effect = Taint.parse(taint)
        matches = self.key in ("", key) and (self.operator == "Exists" or self.value == value)
        return matches and self.effect in ("", effect)
