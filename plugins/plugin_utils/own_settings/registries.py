"""Turns the mirrors and logins in a config.toml into the variables that hold them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from ..runtime.registries import ANY_REGISTRY, HUB_NAMES, Registries
from ..support.scrubber import REMOVED
from .edits import Edit, is_given

REGISTRY_TABLES = ("mirrors", "configs", "auths")


def registry_edits(tables: Mapping[str, Any], registries: Registries, place: str) -> Iterator[Edit]:
    """containerd takes neither `mirrors` nor `tls` beside a folder of hosts.toml files, so both become such files."""
    configs = tables.get("configs", {})
    logins = {_host(address): login for address, login in tables.get("auths", {}).items()}
    logins |= {host: config["auth"] for host, config in configs.items() if "auth" in config}
    known = [_plain(login["registry"]) for login in registries.containerd_registry_auth if is_given(login)]
    for host, login in logins.items():
        if _plain(host) not in known:
            entry = {"registry": host, **dict.fromkeys(login, REMOVED)}
            yield Edit(f"containerd.login.{host}", place, {"containerd_registry_auth": [entry]})

    trust = {host: _trust(config["tls"]) for host, config in configs.items() if "tls" in config}
    entries = {host: {"prefix": host, "server": f"https://{host}", **keys} for host, keys in trust.items()}
    for name, table in tables.get("mirrors", {}).items():
        prefix = ANY_REGISTRY if name == "*" else name
        mirrors = [_mirror(address) | trust.get(_host(address), {}) for address in table.get("endpoint", [])]
        entries[prefix] = {"prefix": prefix, **entries.get(prefix, {}), "mirrors": mirrors}
    known = [_plain(entry["prefix"]) for entry in registries.containerd_registries_mirrors]
    for prefix, entry in entries.items():
        if _plain(prefix) not in known:
            yield Edit(f"containerd.registry.{prefix}", place, {"containerd_registries_mirrors": [entry]})


def _host(address: str) -> str:
    return urlsplit(address if "://" in address else f"//{address}").netloc.rpartition("@")[2]


def _plain(host: str) -> str:
    return HUB_NAMES[0] if host in HUB_NAMES else host


def _mirror(address: str) -> dict[str, Any]:
    """containerd used an endpoint's path as it stood, and adds /v2 to a host's."""
    has_own_path = re.sub(r"^(\w+://)?[^/]*|/+$", "", address) and not address.rstrip("/").endswith("/v2")
    return {"host": address, **({"override_path": True} if has_own_path else {})}


def _trust(tls: Mapping[str, Any]) -> dict[str, Any]:
    pair = [tls.get("cert_file"), tls.get("key_file")]
    keys = {"skip_verify": tls.get("insecure_skip_verify"), "ca": tls.get("ca_file"), "client": all(pair) and [pair]}
    return {key: value for key, value in keys.items() if value}
