"""Finds the passwords and tokens among a host's variables."""

from __future__ import annotations

import base64
import binascii
import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import unquote

from ...module_utils.settings import from_json
from .secret_names import SECRET_NAME, secret_keys

_PASSWORD_IN_ADDRESS = re.compile(r"(?:\w+://)?[^\s/:@]*:(?!//)(\S+)@(?!sha256:)[^\s@]+")
_TOKEN_IN_ADDRESS = re.compile(r"\w+://([^\s/:@]{16,})@\S+")
_SWITCH = re.compile(r"true|false|yes|no|on|off|none", re.IGNORECASE)


def secrets_in(value: Any, name: str = "") -> Iterator[str]:
    # A vaulted value only acts like text, and is a secret whatever its name.
    if hasattr(value, "splitlines") and not isinstance(value, (str, bytes)):
        value, name = str(value), "secret"
    value = from_json(value)
    if isinstance(value, Mapping):
        secret = secret_keys({str(key): item for key, item in value.items()})
        for key, item in value.items():
            yield from secrets_in(item, "secret" if key in secret else "")
    elif isinstance(value, (list, tuple)):
        for item in value:
            yield from secrets_in(item, name)
    elif isinstance(value, (str, int)) and not _SWITCH.fullmatch(text := str(value).strip()):
        if SECRET_NAME.search(name):
            yield from (text, *_parts_of_credential(text))
        if found := _PASSWORD_IN_ADDRESS.fullmatch(text) or _TOKEN_IN_ADDRESS.fullmatch(text):
            yield from (found[1], unquote(found[1]))


def secrets_of(*settings: object) -> Iterator[str]:
    """In every field of some settings dataclasses."""
    return (secret for area in settings for name, value in vars(area).items() for secret in secrets_in(value, name))


def _parts_of_credential(text: str) -> Iterator[str]:
    """A header's value begins with its scheme, and both it and a registry's `auth` may be user:password in base64."""
    credential = re.sub(r"(?i)^(basic|bearer) +", "", text)
    yield credential
    try:
        password = base64.b64decode(credential, validate=True).decode().partition(":")[2]
    except (binascii.Error, ValueError):
        return
    if password:
        yield password
