"""The executor's answer on its way. Ansible shows what a module prints at -vvv, and a host's files hold passwords.

Each request brings a new random key, in an argument that Ansible neither shows nor logs.
"""

from __future__ import annotations

import base64
import hashlib
import json
import zlib
from typing import Any


def seal(answer: Any, key: str) -> str:
    return base64.b64encode(_ciphered(zlib.compress(json.dumps(answer).encode()), key)).decode()


def unseal(sealed: str, key: str) -> Any:
    return json.loads(zlib.decompress(_ciphered(base64.b64decode(sealed), key)))


def _ciphered(data: bytes, key: str) -> bytes:
    """Hosts have only the standard library, which has no cipher, so SHAKE gives the key stream."""
    stream = hashlib.shake_256(key.encode()).digest(len(data))
    return (int.from_bytes(data, "big") ^ int.from_bytes(stream, "big")).to_bytes(len(data), "big")
