"""Reads X.509 certificates, with the library that ansible-core itself depends on.

It is imported inside the functions, because ansible-test imports every plugin without it.
"""

from __future__ import annotations

import hashlib
import re
import ssl
from contextlib import suppress
from dataclasses import dataclass

from ..module_utils.names import NODE_USER


@dataclass(frozen=True)
class Certificate:
    common_name: str
    subject: str
    starts: float
    expires: float
    # The form in which kubeadm pins a CA.
    public_key_hash: str
    # The name by which Windows knows a certificate.
    thumbprint: str
    pem: str
    # The host names and addresses that it is for.
    names: tuple[str, ...] = ()
    # Its kind of key, by kubeadm's name for it.
    algorithm: str = ""

    @property
    def is_a_kubelets(self) -> bool:
        return self.common_name.startswith(NODE_USER)

    @property
    def node_name(self) -> str:
        return self.common_name.removeprefix(NODE_USER)


def read_certificates(pem: str) -> list[Certificate]:
    """Text that is cut short or damaged holds no certificate."""
    blocks = re.findall(r"-----BEGIN CERTIFICATE-----.+?-----END CERTIFICATE-----", pem, re.DOTALL)
    try:
        return list(map(_read, blocks))
    except ValueError:
        return []


def read_certificate_file(content: bytes) -> list[Certificate]:
    """PEM in any encoding that an editor or PowerShell saves it in, or the DER that Windows exports."""
    if content.startswith(b"\x30\x82"):
        return read_certificates(ssl.DER_cert_to_PEM_cert(content))
    return read_certificates(
        content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8", "replace")
    )


def is_issued_by(certificate: Certificate, authorities: list[Certificate]) -> bool:
    from cryptography import x509
    from cryptography.exceptions import InvalidSignature

    for authority in authorities:
        with suppress(ValueError, InvalidSignature):
            leaf, issuer = (x509.load_pem_x509_certificate(each.pem.encode()) for each in (certificate, authority))
            leaf.verify_directly_issued_by(issuer)
            return True
    return False


def _read(block: str) -> Certificate:
    from cryptography import x509
    from cryptography.hazmat.primitives.hashes import SHA1
    from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

    certificate = x509.load_pem_x509_certificate(block.encode())
    common_names = certificate.subject.get_attributes_for_oid(x509.NameOID.COMMON_NAME)
    public_key = certificate.public_key().public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)
    key = certificate.public_key()
    extensions = [extension.value for extension in certificate.extensions]
    names = [name for value in extensions if isinstance(value, x509.SubjectAlternativeName) for name in value]
    return Certificate(
        common_name=str(common_names[0].value) if common_names else "",
        subject=certificate.subject.rfc4514_string(),
        starts=certificate.not_valid_before_utc.timestamp(),
        expires=certificate.not_valid_after_utc.timestamp(),
        public_key_hash="sha256:" + hashlib.sha256(public_key).hexdigest(),
        thumbprint=certificate.fingerprint(SHA1()).hex().upper(),
        pem=certificate.public_bytes(Encoding.PEM).decode(),
        names=tuple(str(name.value) for name in names if isinstance(name, (x509.DNSName, x509.IPAddress))),
        algorithm=f"{'ECDSA-P' if hasattr(key, 'curve') else 'RSA-'}{getattr(key, 'key_size', 2048)}",
    )
