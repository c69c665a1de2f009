"""An etcd that runs as a service on the nodes' own hosts, as kubespray's does. The cluster shows nothing of it."""

from __future__ import annotations

import socket
from urllib.parse import urlsplit

from ...errors import Refusal
from ...waiting import wait_until
from ..control_plane.manifests import manifest
from .client import Etcd


def require_every_member(seconds: int, is_known_member: bool) -> None:
    """An API server names all members, and is ready without its own host's. The next restart would cost the quorum."""
    server = manifest("kube-apiserver")
    if not server or manifest("etcd") or not server.flag("etcd-certfile"):
        return
    urls = server.flag("etcd-servers").split(",")
    if not (is_known_member or any(map(_is_here, urls))):
        return
    etcd = Etcd.of(server)
    if not wait_until(lambda: all(map(etcd.is_healthy, urls)), seconds, interval=2):
        down = [url for url in urls if not etcd.is_healthy(url)]
        raise Refusal(
            f"etcd is not healthy at {', '.join(down or urls)}, so no further host of a member is taken out. "
            "Mend it there (systemctl status etcd), then run the same command again."
        )


def _is_here(url: str) -> bool:
    try:
        family, kind, protocol, dummy, address = socket.getaddrinfo(urlsplit(url).hostname, 0, type=socket.SOCK_STREAM)[
            0
        ]
        with socket.socket(family, kind, protocol) as probe:
            probe.bind(address)
    except OSError:
        return False
    return True
