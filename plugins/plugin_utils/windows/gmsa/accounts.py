"""Reads kube_windows_gmsa."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ....module_utils import settings
from ....module_utils.node.registration import is_node_name

_KEYS = ("credspec", "service_accounts")
_DOMAIN_FIELDS = ("DnsName", "DnsTreeName", "Guid", "MachineAccountName", "NetBiosName", "Sid")
# The fields of a credential spec. A list holds the shape of its items.
SHAPE: dict[str, Any] = {
    "ActiveDirectoryConfig": {
        "GroupManagedServiceAccounts": [{"Name": str, "Scope": str}],
        "HostAccountConfig": {"PluginGUID": str, "PluginInput": str, "PortableCcgVersion": str},
    },
    "CmsPlugins": [str],
    "DomainJoinConfig": dict.fromkeys(_DOMAIN_FIELDS, str),
}


@dataclass(frozen=True)
class Gmsa:
    # That of the GMSACredentialSpec.
    name: str
    credspec: dict[str, Any]
    # Each a namespace and a name.
    service_accounts: list[tuple[str, str]]

    @property
    def account(self) -> str:
        return str(self.credspec["DomainJoinConfig"]["MachineAccountName"])

    @property
    def domain(self) -> str:
        return str(self.credspec["DomainJoinConfig"]["DnsName"])

    @property
    def uses_plugin(self) -> bool:
        """Then the host fetches the password with another account than its own, and need be in no domain."""
        return "HostAccountConfig" in self.credspec["ActiveDirectoryConfig"]


def parse(value: Any) -> list[Gmsa]:
    found = []
    for name, entry in settings.mapping(value).items():
        try:
            found.append(_entry(name, entry))
        except ValueError as error:
            raise ValueError(f"has the entry '{name}', {error}") from None
    return found


def _entry(name: str, entry: Any) -> Gmsa:
    if not is_node_name(name):
        raise ValueError("which cannot be an object's name. Use lower-case letters, digits, '-' and '.'.")
    if not isinstance(entry, Mapping) or not entry.get("credspec") or set(entry) - set(_KEYS):
        raise ValueError("which must have the key credspec, and no other but service_accounts.")
    credspec = _shaped(_read(settings.from_json(entry["credspec"])), SHAPE, "credspec")
    domain, directory = credspec.get("DomainJoinConfig", {}), credspec.get("ActiveDirectoryConfig", {})
    present = {**credspec, **domain, **directory}
    if lacking := [
        key for key in ("CmsPlugins", *_DOMAIN_FIELDS, "GroupManagedServiceAccounts") if not present.get(key)
    ]:
        raise ValueError(f"whose credspec lacks {', '.join(lacking)}. Make one with New-CredentialSpec.")
    if re.search(r"[\\@$]", domain["MachineAccountName"]):
        raise ValueError("whose MachineAccountName is not the bare account. Write it without a domain or a $.")
    return Gmsa(name, credspec, _service_accounts(entry.get("service_accounts") or []))


def _read(credspec: Any) -> Any:
    if not isinstance(credspec, str):
        return credspec
    if credspec.lstrip().startswith("{"):
        raise ValueError("whose credspec is not valid JSON. Correct it, or name the file that holds it.")
    try:
        # Given bytes, json finds the encoding itself: PowerShell writes UTF-16, or UTF-8 with a byte order mark.
        return json.loads(Path(credspec.strip()).expanduser().read_bytes())
    except OSError as error:
        raise ValueError(f"whose credspec {credspec} cannot be read on the controller ({error.strerror}).") from None
    except ValueError:
        raise ValueError(f"whose credspec {credspec} is not JSON. Name the file from New-CredentialSpec.") from None


def _shaped(value: Any, shape: Any, field: str) -> Any:
    """The API server would drop a field that it does not know."""
    if shape is str and isinstance(value, str | int) and not isinstance(value, bool):
        return str(value)
    if isinstance(shape, list) and isinstance(value, list):
        return [_shaped(item, shape[0], field) for item in value]
    if isinstance(shape, dict) and isinstance(value, Mapping):
        if unknown := [str(key) for key in value if key not in shape]:
            raise ValueError(f"whose {field} holds {', '.join(unknown)}. Its fields are {', '.join(shape)}.")
        return {str(key): _shaped(item, shape[key], f"{field}.{key}") for key, item in value.items()}
    kind = "text" if shape is str else "a list" if isinstance(shape, list) else "a mapping"
    raise ValueError(f"whose {field} is not {kind}. Compare it with a file from New-CredentialSpec.")


def _service_accounts(value: Any) -> list[tuple[str, str]]:
    try:
        pairs = [item.partition("/")[::2] for item in settings.text_list(value)]
    except ValueError as error:
        raise ValueError(f"whose service_accounts {error}") from None
    for namespace, name in pairs:
        if "." in namespace or not (is_node_name(namespace) and re.fullmatch(r"[a-z0-9]([a-z0-9.-]*[a-z0-9])?", name)):
            written = "/".join(filter(None, (namespace, name)))
            raise ValueError(f"whose service_accounts holds '{written}'. Write NAMESPACE/NAME, in lower case.")
    return sorted(set(pairs))
