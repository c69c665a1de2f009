"""Kubernetes publishes one package repository for each minor release. This moves a host between them."""

from __future__ import annotations

import re
from typing import Iterable, Mapping

from ...release.versions import Version

# Mirrors keep the end of upstream's address: .../core:/stable:/v1.34/deb/. CRI-O's ends in the same way.
_MINOR = re.compile(r"(?<!cri-o:/stable:/v)(?<!cri-o/stable/v)(?<=/v)1\.[0-9]+(?=/(?:deb|rpm)\b)")


def minors_in(text: str) -> set[str]:
    """Of the entries that are switched on, in apt's two formats or in dnf's."""
    entries = re.split(r"\n\s*\n(?=[A-Z][\w-]*:)|\n(?=\[)", text)
    is_off = re.compile(r"^(Enabled:\s*no|enabled\s*=\s*(0|false|no))\s*$", re.MULTILINE | re.IGNORECASE)
    lines = [line for entry in entries if not is_off.search(entry) for line in entry.splitlines()]
    return {minor for line in lines if not _is_comment(line) for minor in _MINOR.findall(line)}


def pointed_at(sources: Mapping[str, str], version: Version) -> dict[str, str]:
    """The files that name a repository of one minor, as they must read to offer `version`."""
    per_minor = {path: text for path, text in sources.items() if minors_in(text)}
    minors = {minor for text in per_minor.values() for minor in minors_in(text)}
    if not minors or version.minor_line in minors:
        return per_minor
    # Moving only the newest keeps a host that lists several from listing one twice.
    newest = max(minors, key=lambda minor: int(minor.partition(".")[2]))

    def moved(line: str) -> str:
        return line if _is_comment(line) else _MINOR.sub(lambda m: version.minor_line if m[0] == newest else m[0], line)

    return {path: "".join(map(moved, text.splitlines(keepends=True))) for path, text in per_minor.items()}


def key_url(sources: Mapping[str, str], version: Version | None) -> str:
    """Where apt's repository of this minor publishes its signing key."""
    urls = re.findall(r"\b[a-z]+:\S+/v(?:1\.[0-9]+)/deb\b", _active(sources))
    own = [url for url in urls if version and _MINOR.findall(url) == [version.minor_line]]
    return f"{own[0]}/Release.key" if own else ""


def keyrings_in(sources: Mapping[str, str]) -> list[str]:
    """The files that apt's per-minor sources are to be signed by."""
    per_minor = {path: text for path, text in sources.items() if minors_in(text)}
    return sorted(set(re.findall(r"signed-by[=:][ \t]*(/[^\s,\]]+)", _active(per_minor), re.IGNORECASE)))


def package_version(offered: Iterable[str], version: Version, installed: str = "") -> str | None:
    """The installed build of a release if it is offered, and else the newest."""
    pattern = rf"([0-9]+:)?{version.major}\.{version.minor}\.{version.patch}-.+"
    builds = [build for build in offered if re.fullmatch(pattern, build)]
    if installed in builds:
        return installed
    return max(builds, key=lambda build: [int(part) for part in re.findall(r"[0-9]+", build)], default=None)


def relocked(versionlock: str, builds: Mapping[str, str]) -> str:
    """dnf's versionlock.list, with the locks on these packages moved to their new version-release."""
    for name, build in builds.items():
        lock = rf"^(?:[0-9]+:)?{re.escape(name)}-[0-9]\S*"
        versionlock = re.sub(lock, f"{name}-0:{build}.*", versionlock, flags=re.MULTILINE)
    return versionlock


def _active(sources: Mapping[str, str]) -> str:
    return "\n".join(line for text in sources.values() for line in text.splitlines() if not _is_comment(line))


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith("#")
