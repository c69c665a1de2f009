"""OpenPGP keyrings, as far as it takes to know a key again. Hosts need not have gpg."""

from __future__ import annotations

import base64
import re
from typing import Iterator

_ARMOUR = re.compile(rb"-----BEGIN PGP PUBLIC KEY BLOCK-----(.*?)-----END", re.DOTALL)
_PRIMARY_KEY = 6


def is_armoured(keyring: bytes) -> bool:
    return bool(_ARMOUR.search(keyring))


def binary(keyring: bytes) -> bytes:
    if not is_armoured(keyring):
        return keyring
    # Headers hold a colon, and the checksum's line begins with =.
    blocks = (re.findall(rb"^[A-Za-z0-9+/]+=*(?=\s*$)", block, re.MULTILINE) for block in _ARMOUR.findall(keyring))
    return b"".join(base64.b64decode(b"".join(lines)) for lines in blocks)


def primary_keys(keyring: bytes) -> set[bytes]:
    """A key's expiry is in its signatures, so an extended key gives the same. Empty for what is no keyring."""
    try:
        return {body for tag, body in _packets(binary(keyring)) if tag == _PRIMARY_KEY}
    except (ValueError, IndexError):
        return set()


def _packets(data: bytes) -> Iterator[tuple[int, bytes]]:
    """RFC 9580, section 4.2. No key has a packet whose length is partial or open."""
    while data:
        head, first = data[0], data[1]
        if head < 0x80 or (head < 0xC0 and head & 3 == 3) or (head >= 0xC0 and 224 <= first < 255):
            raise ValueError("not a packet of a key")
        if head < 0xC0:
            start = 1 + (1 << (head & 3))
            length = int.from_bytes(data[1:start], "big")
        elif first < 192:
            start, length = 2, first
        elif first < 224:
            start, length = 3, ((first - 192) << 8) + data[2] + 192
        else:
            start, length = 6, int.from_bytes(data[2:6], "big")
        if start + length > len(data):
            raise ValueError("cut short")
        yield head & 0x3F if head >= 0xC0 else head >> 2 & 0x0F, data[start : start + length]
        data = data[start + length :]
