"""Registry mirrors and credentials for containerd, in kubespray's variables."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from ...module_utils import settings
from ...module_utils.settings import setting
from .registry_hosts import HOST_AND_PORT, HOST_KEYS, host_address, host_keys
from .toml import to_toml

# containerd finds Docker Hub's mirrors under the first name, and its credentials under the second.
_HUB_PREFIX, _HUB_HOST = "docker.io", "registry-1.docker.io"
# An image's name may begin with one of these, and containerd then contacts it as any other registry.
_HUB_HOSTS = (_HUB_HOST, "registry.hub.docker.com")
HUB_NAMES = (_HUB_PREFIX, "index.docker.io", "hub.docker.com", *_HUB_HOSTS)
ANY_REGISTRY = "_default"
_LOGIN_KEYS = ("username", "password", "auth", "identitytoken")


def _entries(value: Any, key: str, other_keys: Iterable[str]) -> list[dict[str, Any]]:
    items, known = settings.from_json(value), (key, *other_keys)
    if not isinstance(items, (list, tuple)) or not all(isinstance(item, Mapping) and item.get(key) for item in items):
        raise ValueError(f"is not a list of mappings that each have `{key}`. Write it as kubespray does.")
    unknown = dict.fromkeys(str(name) for item in items for name in item if name not in known)
    if unknown:
        raise ValueError(f"has the key {' and '.join(unknown)} beside `{key}`. Use only: {', '.join(known)}.")
    return [dict(item) for item in items]


def _each_once(entries: Iterable[dict[str, Any]], key: str) -> list[dict[str, Any]]:
    """containerd has one place for each, so the later of two would replace the earlier."""
    found: dict[str, dict[str, Any]] = {}
    for entry in entries:
        if found.setdefault(entry[key], entry) != entry:
            raise ValueError(f"names {entry[key]} twice, with different settings. Make one entry of the two.")
    return list(found.values())


def _registry_name(value: Any) -> str:
    match = re.fullmatch(rf"(?:https?://)?({HOST_AND_PORT})(?:/v[12])?/*", str(value).strip())
    if not match:
        raise ValueError(
            "names a registry that is not a host with an optional port. Write one like example.com:5000. "
            f"The prefix for every registry is {ANY_REGISTRY}."
        )
    plain = re.sub(r":443$", "", match[1].lower())
    return plain if plain in HUB_NAMES else match[1]


def _mirrors(value: Any) -> list[dict[str, Any]]:
    return _each_once(map(_mirrored, _entries(value, "prefix", ("server", "mirrors", *HOST_KEYS))), "prefix")


def _mirrored(written: Mapping[str, Any]) -> dict[str, Any]:
    name = _registry_name(written["prefix"])
    prefix = _HUB_PREFIX if name in HUB_NAMES and name not in _HUB_HOSTS else name
    mirrors = [
        {
            "host": host_address(mirror["host"], "host", prefix),
            **host_keys({**mirror, "capabilities": mirror.get("capabilities", ["pull", "resolve"])}, prefix),
        }
        for mirror in _entries(written.get("mirrors") or [], "host", HOST_KEYS)
    ]
    own = host_keys(written, prefix)
    misplaced = [key for key in own if any(key not in mirror for mirror in mirrors)]
    if misplaced and not written.get("server"):
        itself = {_HUB_PREFIX: _HUB_HOST, ANY_REGISTRY: "HOST"}.get(prefix, prefix)
        raise ValueError(
            f"has {' and '.join(misplaced)} beside `prefix` for {prefix}, where it does nothing for the mirrors. "
            f"Move it beside their `host`. If it is meant for the registry itself, add `server: https://{itself}`."
        )
    server = {"server": host_address(written["server"], "server", prefix)} if written.get("server") else {}
    return {"prefix": prefix, **server, **own, "mirrors": _each_once(mirrors, "host")}


def _credentials(value: Any) -> list[dict[str, str]]:
    credentials = []
    for entry in _entries(value, "registry", _LOGIN_KEYS):
        name = _registry_name(entry["registry"])
        if name == ANY_REGISTRY:
            raise ValueError(f"names {name}, but containerd has no login for every registry. Name each host.")
        credentials.append({"registry": name, **_login(entry, name)})
    _by_contacted_host(credentials)
    return credentials


def _by_contacted_host(credentials: Iterable[dict[str, str]]) -> list[dict[str, str]]:
    def hosts(name: str) -> list[str]:
        return [_HUB_HOST, *([name] if name in _HUB_HOSTS else [])] if name in HUB_NAMES else [name]

    logins = [{**entry, "registry": host} for entry in credentials for host in hosts(entry["registry"])]
    return _each_once(logins, "registry")


def _login(entry: Mapping[str, Any], registry: str) -> dict[str, str]:
    given = {key: entry[key] for key in _LOGIN_KEYS if entry.get(key) not in (None, "")}
    if "auth" in given:
        # Docker's config.json has both forms of the same login.
        repeated = dict(zip(("username", "password"), _decoded(given["auth"], registry), strict=True))
        given = {key: item for key, item in given.items() if repeated.get(key) != item}
    if len(given) > 1 and set(given) != {"username", "password"}:
        raise ValueError(f"has more than one login for {registry}. Keep `username`, `auth` or `identitytoken`.")
    keys: list[str] = [key for key in ("auth", "identitytoken") if key in given] or ["username", "password"]
    if not all(isinstance(entry.get(key), str) for key in keys) or set(given) == {"password"}:
        raise ValueError(f"has no `auth`, or `username` and `password`, for {registry}. Write them in quotes.")
    return {key: str(entry[key]) for key in keys}


def _decoded(auth: Any, registry: str) -> tuple[str, str]:
    try:
        user, password = base64.b64decode(re.sub(r"[\r\n]", "", str(auth)), validate=True).split(b":", 1)
    except ValueError:
        raise ValueError(
            f"has an `auth` for {registry} that is not user:password in base64. Write `username` and `password`."
        ) from None
    return user.decode(errors="replace"), password.decode(errors="replace")


def _without(entry: Mapping[str, Any], *keys: str) -> dict[str, Any]:
    return {key: item for key, item in entry.items() if key not in keys}


@dataclass(frozen=True)
class Registries:
    containerd_registries_mirrors: list[dict[str, Any]] = setting(_mirrors, [])
    containerd_registry_auth: list[dict[str, str]] = setting(_credentials, [])

    @property
    def are_set(self) -> bool:
        return bool(self.containerd_registries_mirrors or self.containerd_registry_auth)

    @property
    def hosts(self) -> list[dict[str, Any]]:
        """The keys of each registry and of each of its mirrors."""
        return [host for entry in self.containerd_registries_mirrors for host in (entry, *entry["mirrors"])]

    @property
    def registry_addresses(self) -> list[str]:
        """Of every registry and mirror that is named, some with a scheme or a port."""
        named = [host[key] for host in self.hosts for key in ("prefix", "server", "host") if key in host]
        return named + [login["registry"] for login in self.containerd_registry_auth]

    def hosts_files(self) -> dict[str, str]:
        """The text of each hosts.toml, by its folder's name. containerd reads them anew for every pull."""
        files = {}
        for entry in self.containerd_registries_mirrors:
            mirrors = {mirror["host"]: _without(mirror, "host") for mirror in entry["mirrors"]}
            text = to_toml({**_without(entry, "prefix", "mirrors"), "host": mirrors})
            # containerd's own spelling of a port, since Windows allows no colon in a name.
            files[re.sub(r":([0-9]+)$", r"_\1_", entry["prefix"])] = text
            if entry["prefix"] in _HUB_HOSTS:
                files.setdefault(_HUB_PREFIX, text)
        return files

    def registry_table(self, hosts_folder: str, *, as_written: bool = False) -> dict[str, Any]:
        """The `registry` table of containerd's configuration. The first release filed logins `as_written`."""
        logins = self.containerd_registry_auth if as_written else _by_contacted_host(self.containerd_registry_auth)
        configs = {entry["registry"]: {"auth": _without(entry, "registry")} for entry in logins}
        for host in () if as_written else self.hosts:
            contacted = urlsplit(host.get("host") or host.get("server", "")).netloc
            if _HUB_HOST in configs and re.sub(r":443$", "", contacted) in HUB_NAMES:
                configs.setdefault(contacted, configs[_HUB_HOST])
        return {"config_path": hosts_folder, **({"configs": configs} if configs else {})}
