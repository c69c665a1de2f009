"""The variables that name files on the controller, or files to bring to a host. They hold for both systems."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils import settings
from ...module_utils.settings import setting
from ..bundle.folder import Bundle, read_bundle
from ..certificates import Certificate, read_certificate_file


@dataclass(frozen=True)
class ImageArchive:
    url: str
    sha256: str


def trusted_roots(value: Any) -> list[Certificate]:
    roots = {}
    for path in (Path(name).expanduser() for name in settings.text_list(value)):
        try:
            certificates = read_certificate_file(path.read_bytes())
        except OSError as error:
            raise ValueError(f"names {path}, which cannot be read here ({error.strerror}). Correct the path.") from None
        if not certificates:
            raise ValueError(f"names {path}, which holds no certificate. Export the CA as PEM or DER.")
        roots.update({certificate.thumbprint: certificate for certificate in certificates})
    return list(roots.values())


def image_archives(value: Any) -> list[ImageArchive]:
    if not isinstance(value, list) or not all(isinstance(item, Mapping) for item in value):
        raise ValueError("is not a list of mappings. Give each archive its `url` and `sha256`.")
    return [
        ImageArchive(settings.url(item.get("url")), settings.checksums({"sha256": item.get("sha256")})["sha256"])
        for item in value
    ]


@dataclass(frozen=True)
class SiteSettings:
    kube_ca_certificates: list[Certificate] = setting(trusted_roots, [])
    kube_bundle: Bundle | None = setting(read_bundle, None)
