"""A client for this host's etcd member, through etcd's JSON gateway. It needs neither etcdctl nor the API server."""

from __future__ import annotations

import base64
import hashlib
import http.client
import json
import ssl
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any, Iterable, Iterator, Sequence
from urllib.parse import urlsplit

from ...errors import Refusal
from ...waiting import attempts
from ..control_plane.manifests import Manifest, manifest

HASH_SIZE = 32
_PATIENCE = 30


@dataclass(frozen=True)
class Member:
    identity: str
    name: str
    address: str
    is_learner: bool = False
    healthy: bool = True


@dataclass(frozen=True)
class Status:
    revision: int
    size: int


def removal_problem(members: Sequence[Member], leaving: Sequence[Member]) -> str | None:
    """Why etcd would stop serving, during the removal or after it."""
    voters = [member for member in members if not member.is_learner]
    staying = [member for member in voters if member not in leaving]
    if not staying:
        return "That is etcd's last member, and holds the cluster's only data. Use reset.yml to end the cluster."
    for group in (voters, staying):
        down = [member.name or member.address for member in group if not member.healthy]
        if len(group) - len(down) <= len(group) // 2:
            return (
                f"etcd would be without a quorum: {len(group) - len(down)} of {len(group)} members healthy, "
                f"with {', '.join(down)} down. Bring those back, or remove them first."
            )
    return None


def write_snapshot(lines: Iterable[bytes], file: IO[bytes]) -> None:
    """etcd sends the database and then its SHA-256, and a snapshot file holds both."""
    digest, held_back = hashlib.sha256(), b""
    for line in lines:
        message = json.loads(line)
        if "result" not in message:
            raise Refusal(f"etcd broke off the snapshot: {message.get('error', message)}. Check its health.")
        blob = base64.b64decode(message["result"].get("blob", ""))
        file.write(blob)
        held_back += blob
        digest.update(held_back[:-HASH_SIZE])
        held_back = held_back[-HASH_SIZE:]
    if digest.digest() != held_back:
        raise Refusal("The snapshot does not match the checksum that etcd sent with it. Check etcd's health.")


class Etcd:
    def __init__(self, url: str, context: ssl.SSLContext) -> None:
        self.url = url
        self._context = context

    @classmethod
    def local(cls) -> Etcd | None:
        """None where etcd is external. The API server's flags say how to reach it, wherever the certificates are."""
        server = manifest("kube-apiserver")
        if not server:
            raise Refusal("This host runs no API server. Run the task on a control-plane host.")
        return cls.of(server) if manifest("etcd") else None

    @classmethod
    def of(cls, server: Manifest) -> Etcd:
        """The first member that an API server names."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(server.flag("etcd-cafile"))
        context.load_cert_chain(server.flag("etcd-certfile"), server.flag("etcd-keyfile"))
        return cls(server.flag("etcd-servers").partition(",")[0], context)

    def snapshot(self, file: IO[bytes]) -> None:
        with self._request(self.url, "/v3/maintenance/snapshot", {}, timeout=120) as response:
            write_snapshot(response, file)

    def status(self) -> Status:
        """A member tells it also without a quorum."""
        with self._request(self.url, "/v3/maintenance/status", {}) as response:
            said = json.load(response)
        return Status(int(said["header"]["revision"]), int(said["dbSize"]))

    def has(self, key: str) -> bool:
        asked = {"key": base64.b64encode(key.encode()).decode(), "count_only": True, "serializable": True}
        with self._request(self.url, "/v3/kv/range", asked) as response:
            return bool(int(json.load(response).get("count", 0)))

    def is_healthy(self, url: str = "") -> bool:
        return self._is_healthy(url or self.url)

    def peer_urls(self) -> list[str]:
        return [url for raw in self._listed() for url in raw["peerURLs"]]

    def members(self) -> list[Member]:
        return [
            Member(
                identity=raw["ID"],
                name=raw.get("name", ""),
                address=urlsplit(raw["peerURLs"][0]).hostname or "",
                is_learner=raw.get("isLearner", False),
                healthy=any(map(self._is_healthy, raw.get("clientURLs", []))),
            )
            for raw in self._listed()
        ]

    def remove(self, member: Member) -> None:
        """etcd refuses for a few seconds after any member has connected."""
        refusals = []
        for dummy in attempts(_PATIENCE, interval=2):
            try:
                with self._request(self.url, "/v3/cluster/member/remove", {"ID": member.identity}):
                    return
            except Refusal as error:
                if "member not found" in str(error):
                    return
                refusals.append(error)
        raise refusals[-1]

    def _listed(self) -> list[dict[str, Any]]:
        with self._request(self.url, "/v3/cluster/member/list", {}) as response:
            return list(json.load(response)["members"])

    def _is_healthy(self, url: str) -> bool:
        try:
            with self._request(url, "/health", None, timeout=5) as response:
                return bool(json.load(response).get("health") == "true")
        except Refusal:
            return False

    @contextmanager
    def _request(
        self, url: str, path: str, body: dict[str, Any] | None, timeout: float = 15
    ) -> Iterator[http.client.HTTPResponse]:
        connection = http.client.HTTPSConnection(urlsplit(url).netloc, timeout=timeout, context=self._context)
        try:
            connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body))
            response = connection.getresponse()
            if response.status != 200:
                raise Refusal(f"etcd at {url} refused {path}: {response.read(500).decode(errors='replace').strip()}")
            yield response
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise Refusal(f"{path} on etcd at {url} failed: {error}. Check etcd, and the host's free space.") from None
        finally:
            connection.close()


def remove_members(etcd: Etcd, names: Sequence[str], addresses: Sequence[str], check_mode: bool) -> list[str]:
    members = etcd.members()
    # The dead go first, since each that goes makes the quorum smaller.
    leaving = sorted(
        (member for member in members if member.name in names or member.address in addresses),
        key=lambda member: member.healthy,
    )
    problem = removal_problem(members, leaving) if leaving else None
    if problem:
        raise Refusal(f"{', '.join(member.name or member.address for member in leaving)} cannot leave. {problem}")
    for member in [] if check_mode else leaving:
        etcd.remove(member)
    return [f"remove the etcd member {member.name or member.address}" for member in leaving]
