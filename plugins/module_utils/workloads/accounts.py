"""Which account names and credential specs the API server accepts in windowsOptions."""

from __future__ import annotations

import re
from typing import Iterator

from .fields import Field
from .findings import REJECTED, Problem

_DNS_LABEL = "[A-Za-z0-9]([A-Za-z0-9-]{0,61}[A-Za-z0-9])?"
_DNS_DOMAIN = re.compile(rf"{_DNS_LABEL}(\.{_DNS_LABEL})*")
_NETBIOS_DOMAIN = re.compile(r'(?!\.)[^\\/:*?"<>|]{1,15}')
_OBJECT_LABEL = "[a-z0-9]([a-z0-9-]*[a-z0-9])?"
_OBJECT_NAME = re.compile(rf"{_OBJECT_LABEL}(\.{_OBJECT_LABEL})*")
_NOT_IN_USER_NAMES = '"/:;|=,+*?<>@[]'
_LONGEST_DOMAIN, _LONGEST_USER, _LONGEST_OBJECT_NAME, _LARGEST_SPEC = 255, 104, 253, 64 * 1024


def bad_accounts(options: Field) -> Iterator[Problem]:
    user, name, spec = options["runAsUserName"], options["gmsaCredentialSpecName"], options["gmsaCredentialSpec"]
    flaw = _flaw(user.text) if isinstance(user.value, str) else None
    if flaw:
        yield Problem(user.path, REJECTED, f"The account name {flaw}. Write USER or DOMAIN\\USER, in single quotes.")
    if isinstance(name.value, str) and (len(name.text) > _LONGEST_OBJECT_NAME or not _OBJECT_NAME.fullmatch(name.text)):
        message = "This is not an object's name. Name the GMSACredentialSpec, in lower case, and not the account."
        yield Problem(name.path, REJECTED, message)
    if isinstance(spec.value, str) and not 0 < _size(spec.text) <= _LARGEST_SPEC:
        message = "A credential spec may be neither empty nor over 64 KiB. Remove it, and set gmsaCredentialSpecName."
        yield Problem(spec.path, REJECTED, message)


def _flaw(account: str) -> str | None:
    domain, backslash, user = account.rpartition("\\")
    if re.search(r"[\x00-\x1f\x7f]", account):
        return "holds a control character, as a backslash in double quotes can make"
    if "\\" in domain:
        return "has more than one backslash"
    if backslash and (
        _size(domain) > _LONGEST_DOMAIN or not (_NETBIOS_DOMAIN.fullmatch(domain) or _DNS_DOMAIN.fullmatch(domain))
    ):
        return "has a domain that is neither a NetBIOS name nor a DNS name"
    if not user.strip(". "):
        return "has no user"
    if _size(user) > _LONGEST_USER:
        return f"has a user of more than {_LONGEST_USER} bytes"
    if set(user) & set(_NOT_IN_USER_NAMES):
        return f"has a user with one of the characters {_NOT_IN_USER_NAMES}"
    return None


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))
