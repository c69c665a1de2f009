"""Versions of Kubernetes and of the programs around it."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

_VERSION = re.compile(r"v?([0-9]+)\.([0-9]+)\.([0-9]+)([-+_][0-9A-Za-z][0-9A-Za-z.+_-]*)?")


@dataclass(frozen=True, order=True)
class Version:
    major: int
    minor: int
    patch: int
    # A vendor's mark, such as -eks-113cf36 or +rke2r1. It plays no part in comparisons.
    suffix: str = field(default="", compare=False)

    @classmethod
    def parse(cls, value: object) -> Version:
        """Raises ValueError with the end of a sentence that begins with the variable's name."""
        if isinstance(value, (int, float)) and not isinstance(value, bool):
            raise ValueError(
                f"is the number {value}, because an unquoted version such as 1.30 is read as the number 1.3. "
                "Write a full version in quotes, such as '1.30.14'."
            )
        text = str(value).strip()
        match = _VERSION.fullmatch(text[:1].lower() + text[1:])
        if match:
            return cls(int(match[1]), int(match[2]), int(match[3]), match[4] or "")
        if re.fullmatch(r"[vV]?[0-9]+\.[0-9]+", text):
            raise ValueError(f"is '{text}', which has no patch level. Write a full version, such as '{text}.0'.")
        raise ValueError(f"is '{text}', which is not a version. Write three numbers, such as '1.34.3' or 'v1.34.3'.")

    @classmethod
    def parse_or_none(cls, value: object) -> Version | None:
        try:
            return cls.parse(value)
        except ValueError:
            return None

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}.{self.patch}{self.suffix}"

    @property
    def tag(self) -> str:
        return f"v{self}"

    @property
    def minor_line(self) -> str:
        return f"{self.major}.{self.minor}"

    @property
    def upstream(self) -> Version:
        """The release that a vendor's build was made from."""
        is_prerelease = re.match(r"-(alpha|beta|rc)\.", self.suffix)
        return self if is_prerelease else Version(self.major, self.minor, self.patch)

    def minors_ahead_of(self, other: Version) -> int:
        # Another major version is beyond every skew limit.
        return (self.major - other.major) * 1000 + self.minor - other.minor


def image_version(image: str) -> Version | None:
    return Version.parse_or_none(image.partition("@")[0].rpartition(":")[2])
