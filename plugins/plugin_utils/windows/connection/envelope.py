"""Files on their way from a host. Over SSH, -vvv shows what a module prints, and a host's settings hold passwords.

Each request brings a new key, on standard input, which Ansible does not show.
"""

from __future__ import annotations

import base64
import secrets
from collections.abc import Mapping


def new_key() -> str:
    return base64.b64encode(secrets.token_bytes(32)).decode()


def unseal(sealed: Mapping[str, str], key: str) -> str:
    """CBC and PKCS #7 are the defaults of .NET's Aes."""
    # ansible-test imports every plugin without this library.
    from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
    from cryptography.hazmat.primitives.padding import PKCS7

    vector, content = base64.b64decode(sealed["vector"]), base64.b64decode(sealed["content"])
    cipher = Cipher(algorithms.AES(base64.b64decode(key)), modes.CBC(vector)).decryptor()
    padding = PKCS7(algorithms.AES.block_size).unpadder()
    plain = padding.update(cipher.update(content) + cipher.finalize()) + padding.finalize()
    return plain.decode("utf-8-sig", "replace")
