"""A place in a manifest. Anything may be written there, so a value of the wrong type reads as absent."""

from __future__ import annotations

from typing import Any, Iterator


class Field:
    __slots__ = ("path", "value")

    def __init__(self, value: Any, path: str = "") -> None:
        self.value = value
        self.path = path

    def __getitem__(self, key: str) -> Field:
        value = self.value.get(key) if isinstance(self.value, dict) else None
        return Field(value, f"{self.path}.{key}" if self.path else key)

    def __iter__(self) -> Iterator[Field]:
        for index, item in enumerate(self.value if isinstance(self.value, list) else ()):
            yield Field(item, f"{self.path}[{index}]")

    @property
    def names(self) -> list[str]:
        return list(self.value) if isinstance(self.value, dict) else []

    @property
    def text(self) -> str:
        return self.value if isinstance(self.value, str) else ""

    @property
    def texts(self) -> dict[str, str]:
        return {name: self[name].text for name in self.names}

    @property
    def is_set(self) -> bool:
        return self.value is not None

    @property
    def is_true(self) -> bool:
        return self.value is True
