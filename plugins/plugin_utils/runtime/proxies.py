"""Proxy settings, with the cluster's own addresses kept away from the proxy."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from urllib.parse import quote, urlsplit

from ...module_utils import settings
from ...module_utils.settings import setting

# All that Go's net/url takes in a user or password, besides letters, digits and escapes.
_GO_TAKES_IN_LOGIN = "-._:~!$&'()*+,;=@"
_HOST_AND_PATH = r"([\w.-]+|\[[0-9A-Fa-f:.]+\])(:[0-9]*)?(/[\w./-]*)?"
# In Windows' own list, it stands for every name without a dot.
_LOCAL = "<local>"


def _proxy_url(value: object) -> str:
    """A Go program that cannot parse its proxy's address uses no proxy, and says nothing."""
    written = settings.text(value)
    if re.search(r"[\x00-\x1f\x7f]", written):
        raise ValueError("holds a control character, as a backslash gives in double quotes. Put it in single quotes.")
    scheme, rest = written.split("://", 1) if re.match(r"\w+://", written) else ("http", written)
    if not re.fullmatch(_HOST_AND_PATH, rest.rpartition("@")[2]):
        raise ValueError("does not name one host. Write an address like http://proxy.example.com:3128.")
    address = f"{scheme}://{rest}".rstrip("/")
    settings.url(_address_for_go(address))
    return address


def _address_for_go(address: str) -> str:
    scheme, dummy, rest = address.partition("://")
    login, at, place = rest.rpartition("@")
    return f"{scheme}://{_encoded(login)}{at}{place}"


def _encoded(login: str) -> str:
    """Changes only what Go refuses, since a new value restarts a node's services."""
    escapes = len(re.findall(r"%[0-9A-Fa-f]{2}", login))
    if re.search(r"[#/?]", login) or 0 < escapes < login.count("%"):
        raise ValueError(
            "has a user or password that can be read in two ways. In those, write #, /, ? and % as %23, %2F, %3F "
            "and %25."
        )
    if "\\\\" in login.partition(":")[0]:
        raise ValueError("has two backslashes in its user. Write a domain account with one, or with %5C.")
    return quote(login, safe=_GO_TAKES_IN_LOGIN + ("%" if escapes else ""))


def entries_for_go(written: Iterable[str]) -> list[str]:
    """Go takes no scheme in no_proxy, and no wildcard but `*` alone or before a domain's first dot."""
    words = [re.sub(r"^https?://|/$", "", word) for item in written for word in item.split()]
    plain = [re.sub(r"^\*(?=\w)", "", word) for word in words if word.lower() != _LOCAL]
    return [entry for word in plain for entry in _ranges(word) or [word]]


def _ranges(pattern: str) -> list[str]:
    """The addresses that begin as 10.* or 172.2* does."""
    match = re.fullmatch(r"((?:[0-9]+\.){1,3})([0-9]*)\*(?:\.\*)*", pattern)
    if not match:
        return []
    known = match[1].count(".") + 1
    firsts = [f"{match[1]}{octet}{'.0' * (4 - known)}" for octet in range(256) if str(octet).startswith(match[2])]
    try:
        networks = [ipaddress.IPv4Network((first, 8 * known)) for first in firsts]
    except ValueError:
        return []
    return [str(network) for network in ipaddress.collapse_addresses(networks)]


def _is_commented_list(value: object) -> bool:
    """Windows puts semicolons between these hosts, so one begins a comment only where words follow it."""
    if not isinstance(value, str) or not settings.has_trailing_comment(value):
        return False
    return re.search(r"(^|\s)#|^\s*;|\s;\s*[^\s,;]+\s+[^\s,;]|^[^;]*,[^;]*\s;\s*[A-Za-z]+\s*$", value) is not None


@dataclass(frozen=True)
class Proxies:
    http_proxy: str | None = setting(_proxy_url, None)
    https_proxy: str | None = setting(_proxy_url, None)
    no_proxy: list[str] = setting(settings.text_list, [], _is_commented_list)

    def environment(
        self, cluster_addresses: Iterable[str], registries: Iterable[str] = (), *, as_written: bool = False
    ) -> dict[str, str]:
        """The variables that Go programs read; none without a proxy. The first release gave them `as_written`."""
        variables = {"HTTP_PROXY": self.http_proxy, "HTTPS_PROXY": self.https_proxy}
        in_use = {name: value if as_written else _address_for_go(value) for name, value in variables.items() if value}
        hosts = [re.split("[:/]", address.split("://")[-1])[0] for address in registries]
        listed = self.no_proxy if as_written else [*entries_for_go(self.no_proxy), *filter(self._is_local, hosts)]
        bypassed = dict.fromkeys(filter(None, [*listed, "localhost", "127.0.0.1", *cluster_addresses]))
        return {**in_use, "NO_PROXY": ",".join(bypassed)} if in_use else {}

    def for_url(self, url: str) -> str | None:
        parts = urlsplit(url)
        host, host_and_port = parts.hostname or "", parts.netloc.rpartition("@")[2]
        if self._is_local(host) or any(_covers(entry, host, host_and_port) for entry in entries_for_go(self.no_proxy)):
            return None
        proxy = self.https_proxy if parts.scheme == "https" else self.http_proxy
        return proxy and _address_for_go(proxy)

    def bypass_problems(self) -> Iterator[str]:
        for entry in entries_for_go(self.no_proxy) if self.http_proxy or self.https_proxy else ():
            if "*" in re.sub(r"^\*(\.|$)", "", entry):
                yield (
                    f"no_proxy has {entry}, which containerd cannot match, so those hosts would be reached through "
                    "the proxy. Write their names, a domain such as .example.com, or a range such as 10.0.0.0/8."
                )

    def _is_local(self, host: str) -> bool:
        return _LOCAL in " ".join(self.no_proxy).lower().split() and re.fullmatch(r"[^\W_][\w-]*", host) is not None


def _covers(entry: str, host: str, host_and_port: str) -> bool:
    try:
        return ipaddress.ip_address(host) in ipaddress.ip_network(entry, strict=False)
    except ValueError:
        domain = entry.lower().lstrip("*").lstrip(".")
        return entry == "*" or domain in (host, host_and_port.lower()) or host.endswith("." + domain)
