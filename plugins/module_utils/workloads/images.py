"""What an image's name tells about its system and its Windows build. No registry is asked."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..release.releases import SERVER_BUILDS

SERVER_2022 = 20348
_LONG_TERM = {14393: "2016", **SERVER_BUILDS}
_SEMI_ANNUAL = {"1709": 16299, "1803": 17134, "1809": 17763, "1903": 18362, "1909": 18363, "2004": 19041, "20h2": 19042}
_KNOWN_BUILDS = {*_LONG_TERM, *_SEMI_ANNUAL.values()}
_LONGEST_REFERENCE = 1024

# A mirror puts its own name, and perhaps a folder, before these.
_BASE_REPOSITORY = re.compile(r"(^|/)windows/(servercore|nanoserver|server)$|(^|/)mcr\.microsoft\.com/windows$")
_WINDOWS_REPOSITORY = re.compile(
    r"(^|/)(windows/(servercore|nanoserver)|(windows)?servercore|nanoserver|dotnet/framework)(/|$)"
    r"|/windows-host-process-containers-base-image$"
)
_WINDOWS_TAG = re.compile(r"nanoserver|servercore|ltsc-?20[0-9]{2}")
# Docker's official images that are often found in sidecars and init containers, and have no Windows build.
_LINUX_ONLY = re.compile(
    r"((index\.)?docker\.io/)?(library/)?"
    r"(alpine|bash|busybox|debian|haproxy|httpd|mariadb|memcached|mysql|nginx|node|postgres|rabbitmq|redis|ubuntu)"
)
_LINUX_TAG = re.compile(r"(^|[-_.])(alpine|bookworm|bullseye|trixie|jammy|noble|ubuntu|debian)([-_.0-9]|$)")


@dataclass(frozen=True)
class Image:
    repository: str
    tag: str

    @classmethod
    def parse(cls, reference: str) -> Image:
        name = reference[:_LONGEST_REFERENCE].strip().lower().partition("@")[0]
        repository, colon, tag = name.rpartition(":")
        # A colon before the last slash is a registry's port.
        return cls(repository, tag) if colon and "/" not in tag else cls(name, "")

    @property
    def is_base(self) -> bool:
        """One of Microsoft's own, so it is known which programs it lacks."""
        return bool(_BASE_REPOSITORY.search(self.repository))

    @property
    def is_windows(self) -> bool:
        return self.is_base or bool(_WINDOWS_REPOSITORY.search(self.repository) or _WINDOWS_TAG.search(self.tag))

    @property
    def hints_at_windows(self) -> bool:
        return "windows" in re.split(r"[-_.]", self.tag)

    @property
    def is_linux(self) -> bool:
        is_named = _LINUX_ONLY.fullmatch(self.repository) or _LINUX_TAG.search(self.tag)
        return bool(is_named) and not self.is_windows and not self.hints_at_windows

    @property
    def build(self) -> int | None:
        """None unless the tag names exactly one build."""
        years = re.findall(r"ltsc-?(20[0-9]{2})", self.tag)
        builds = {build for build, year in _LONG_TERM.items() if year in years}
        if self.is_windows or self.hints_at_windows:
            builds |= {int(found) for found in re.findall(r"10\.0\.([0-9]{5})\b", self.tag)} & _KNOWN_BUILDS
            # Elsewhere in a tag, such a number may be the application's own.
            lead = "^|" if self.is_base else ""
            words = re.findall(rf"(?:{lead}(?:nanoserver|servercore|windows|amd64)-)([0-9h]{{4}})\b", self.tag)
            builds |= {_SEMI_ANNUAL[word] for word in words if word in _SEMI_ANNUAL}
        return builds.pop() if len(builds) == 1 else None


def build_of_label(value: str) -> int | None:
    match = re.fullmatch(r"10\.0\.([0-9]{5})", value)
    return int(match[1]) if match else None


def runs_on(image_build: int, host_build: int, *, is_hyperv: bool = False) -> bool:
    """Hyper-V runs any older image. Without it, a host from Server 2022 on runs one long-term release back."""
    if is_hyperv:
        return image_build <= host_build
    if host_build < SERVER_2022:
        return image_build == host_build
    oldest = [build for build in SERVER_BUILDS if SERVER_2022 <= build <= host_build][-2:][0]
    return oldest <= image_build <= host_build


def release_name(build: int) -> str:
    return f"Server {_LONG_TERM[build]}" if build in _LONG_TERM else f"build {build}"
