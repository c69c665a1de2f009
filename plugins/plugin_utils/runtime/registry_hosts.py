"""The keys of a host in containerd's hosts.toml. One bad value there makes containerd ignore the whole file."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils import settings
from ...module_utils.durations import go_seconds

HOST_AND_PORT = r"(?:\w(?:[\w.-]*\w)?|\[[0-9A-Fa-f:.]+\])(?::[0-9]+)?"
_CAPABILITIES = ("pull", "resolve", "push", "referrers")


def _is_lines(value: Any) -> bool:
    return all(isinstance(item, str) and "\n" not in item for item in (value if isinstance(value, list) else [value]))


def _capabilities(value: Any) -> list[str]:
    names = settings.text_list(value)
    if not all(name.lower() in _CAPABILITIES for name in names):
        raise ValueError(f"is '{', '.join(names)}'. Write only: {', '.join(_CAPABILITIES)}.")
    return names


def _authorities(value: Any) -> Any:
    if not _is_lines(value):
        raise ValueError("is not a path or a list of paths. Name files on the host, or use kube_ca_certificates.")
    return value


def _client_keys(value: Any) -> Any:
    items = value if isinstance(value, list) else [value]
    if not all(_is_lines(item) and (isinstance(item, str) or len(item) == 2) for item in items):
        raise ValueError("names no key pair. Write a path, or a list of paths or of [certificate, key] pairs.")
    return value


def _headers(value: Any) -> dict[str, Any]:
    headers = settings.mapping(value)
    if not all(map(_is_lines, headers.values())):
        raise ValueError("has a value that is not one line of text, or a list of such. Put each in quotes.")
    return headers


def _duration(value: Any) -> str:
    if go_seconds(str(value)) is None:
        raise ValueError(f"is '{value}'. Write a duration with its unit, such as 5s.")
    return str(value)


HOST_KEYS: dict[str, Callable[[Any], Any]] = {
    "capabilities": _capabilities,
    "skip_verify": settings.switch,
    "override_path": settings.switch,
    "ca": _authorities,
    "client": _client_keys,
    "header": _headers,
    "dial_timeout": _duration,
}


def host_keys(written: Mapping[str, Any], registry: str) -> dict[str, Any]:
    """Those of HOST_KEYS that are given, in the order in which they are."""
    parsed = {}
    for key in filter(HOST_KEYS.__contains__, written):
        try:
            parsed[key] = HOST_KEYS[key](written[key])
        except ValueError as error:
            raise ValueError(f"has an entry for {registry} whose {key} {error}") from None
    return parsed


def host_address(value: Any, key: str, registry: str) -> str:
    """The scheme is always written, since containerd takes a bare name that begins with `http` to have one."""
    address = str(value).strip().rstrip("/")
    match = re.fullmatch(rf"(https?://)?{HOST_AND_PORT}(/([^\s?#%\\]|%[0-9A-Fa-f]{{2}})*)?", address)
    if not match:
        raise ValueError(
            f"has an entry for {registry} whose {key} is not an address like https://mirror.example.com:5000. "
            "Correct it. A user and password belong in containerd_registry_auth."
        )
    return address if match[1] else f"https://{address}"
