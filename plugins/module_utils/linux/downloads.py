"""Downloads. get_url would need the proxy's password in the environment, which Ansible puts on a command line."""

from __future__ import annotations

import hashlib
import http.client
import math
import re
from itertools import islice
from pathlib import Path
from typing import Any, Callable, TypeVar
from urllib.error import HTTPError

from ansible.module_utils.urls import open_url

from ..errors import Refusal
from ..release.downloads import Download
from ..waiting import attempts
from . import files

Result = TypeVar("Result")

_ATTEMPTS = 3
# A mirror's password is sent at once, since some answer 404 without it, but never to where it redirects.
_REQUEST = {"timeout": 30, "decompress": False, "force_basic_auth": True, "unredirected_headers": ["Authorization"]}


def published_checksum(text: str, name: str) -> str | None:
    """Projects publish a bare hash, or lines of hash and name, which may be inside a signed message."""
    for digest, listed in re.findall(r"^([0-9a-fA-F]{64})(?:[ \t]+\*?(\S+))?\s*$", text, re.MULTILINE):
        if listed.rpartition("/")[2] in ("", name):
            return str(digest).lower()
    return None


def expected_checksum(download: Download) -> str:
    if download.sha256:
        return download.sha256
    text = _request(download, str(download.checksum_url), lambda response: response.read(2**20))
    digest = published_checksum(text.decode(errors="replace"), download.name)
    if not digest:
        raise Refusal(
            f"{download.checksum_url} holds no checksum for {download.name}. "
            f"Correct the mirror, or give the SHA-256 of {download.path} in kube_checksums."
        )
    return digest


def probe(download: Download) -> None:
    """Refuses a file that the mirror lacks, without downloading it. The controller has checked a bundle's."""
    if download.url.startswith("file:"):
        return
    _request(download, download.url, lambda response: response.read(1))
    expected_checksum(download)


def fetch(download: Download, destination: Path, mode: int = 0o755) -> None:
    expected = expected_checksum(download)

    def save(response: Any) -> None:
        digest = hashlib.sha256()
        with files.replacing(destination, mode) as file:
            for block in iter(lambda: response.read(2**20), b""):
                digest.update(block)
                file.write(block)
            if getattr(response, "length", None):
                raise http.client.HTTPException("the connection closed before the end of the file")
            if digest.hexdigest() != expected:
                raise Refusal(
                    f"{download.url} has the SHA-256 {digest.hexdigest()}, not {expected}. The file was thrown away. "
                    f"Check the mirror ({download.mirror_variable}) and kube_checksums."
                )

    _request(download, download.url, save)


def _request(download: Download, url: str, consume: Callable[[Any], Result]) -> Result:
    trouble = ""
    for dummy in islice(attempts(math.inf, interval=1.5), _ATTEMPTS):
        try:
            with open_url(url, **_REQUEST) as response:
                return consume(response)
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, HTTPError) and error.code == 404:
                raise Refusal(f"The mirror has no {url}. Check the version, and {download.mirror_variable}.") from None
            trouble = str(error)
    raise Refusal(
        f"{url} could not be downloaded: {trouble}. "
        f"Check {download.mirror_variable}, the proxy settings, kube_ca_certificates and the free space."
    )
