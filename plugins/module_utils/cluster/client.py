"""The cluster client, with patience for an API server that is briefly away."""

from __future__ import annotations

import json
import re
import time
from contextlib import contextmanager, suppress
from typing import Any, Callable, Iterator, Mapping, NamedTuple, Protocol
from urllib.parse import urlencode

from ..errors import Refusal
from ..waiting import attempts, pause

PAGE_SIZE = 500
MERGE_PATCH = "application/merge-patch+json"
STRATEGIC_PATCH = "application/strategic-merge-patch+json"
APPLY_PATCH = "application/apply-patch+yaml"
# Changes come in bursts, and a busy list must not be read without a pause.
SHORTEST_WATCH = 0.5
# A watch can fall silent without ending.
_LONGEST_WATCH = 10
# An API server that sheds load asks for a second or so, which even a caller with no patience can spare.
_LEAST_PATIENCE_WHEN_BUSY = 10
_REASONS = {401: "Unauthorized", 403: "Forbidden", 404: "NotFound", 429: "TooManyRequests"}
# The API server gives etcd's troubles the code 500 and no reason, so only the Status's message tells them apart.
_STORAGE_IS_AWAY = re.compile(r"etcdserver: |rpc error: |deadline exceeded|shutting down")
_LASTS = re.compile(r"failed calling webhook|too large|larger than max|space exceeded")
# An apply is read as YAML, which wants these escaped, and has no escapes for the surrogate pairs of ensure_ascii.
_NOT_PLAIN_YAML = re.compile(r"[\x7f-\uffff]")


class Request(NamedTuple):
    method: str
    # The path and the query.
    address: str
    body: bytes | None = None
    content_type: str = "application/json"
    timeout: float = 30


class Transport(Protocol):
    def send(self, request: Request) -> tuple[int, bytes]:
        """The status code and the body. A server that cannot be reached is a 5xx whose body is no Status."""

    def watch(self, lists: Mapping[str, str], seconds: float) -> None:
        """Returns when one of the lists has changed, or the time is up. By address, the resourceVersion last seen."""

    def server_time(self) -> float | None:
        """The API server's clock, to the second, once it has answered."""


class ApiError(Refusal):
    """A request did not succeed."""

    def __init__(self, request: Request, code: int, body: bytes) -> None:
        status = _status_in(body)
        path = request.address.partition("?")[0]
        self.code = code
        self.reason: str = status.get("reason") or _REASONS.get(code, "")
        self.message: str = status.get("message") or " ".join(body.decode(errors="replace").split()) or f"HTTP {code}"
        if code == 429:
            # That is also how a disruption budget refuses an eviction.
            self.may_pass = not (status and path.endswith("/eviction"))
        elif code == 500 and status and self.reason != "ServerTimeout":
            self.may_pass = bool(_STORAGE_IS_AWAY.search(self.message)) and not _LASTS.search(self.message)
        else:
            self.may_pass = code >= 500
        outcome = "refused" if status or code < 500 else "did not answer"
        super().__init__(f"The API server {outcome} {request.method} {path} ({self.reason or code}): {self.message}")


class ApiUnavailable(Refusal):
    """The API server did not answer. This says nothing about any node."""


def delete_options(uid: str, grace_period: int | None = None) -> dict[str, Any]:
    """For that very object. If a successor has taken its name, the request fails with the reason Conflict."""
    grace = {} if grace_period is None else {"gracePeriodSeconds": grace_period}
    return {"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"uid": uid}, **grace}


class Client:
    """Threads may send requests side by side. One of them at most waits for changes."""

    def __init__(
        self, transport: Transport, patience: float = 120, default_namespace: Callable[[], str] = lambda: "default"
    ) -> None:
        self.patience = patience
        self.default_namespace = default_namespace
        self._transport = transport
        self._watched: dict[str, str] = {}
        self._reading_seconds = 0.0

    def text(self, path: str, **query: str | int) -> str:
        return self._insist(Request("GET", _address(path, query))).decode(errors="replace")

    def text_at_once(self, path: str, **query: str | int) -> str:
        """One short try, for what may never answer, such as a kubelet. Silence is an ApiError too."""
        return self._try(Request("GET", _address(path, query), timeout=10)).decode(errors="replace")

    def get(self, path: str, **query: str | int) -> dict[str, Any]:
        document: dict[str, Any] = json.loads(self.text(path, **query))
        return document

    def find(self, path: str) -> dict[str, Any] | None:
        try:
            return self.get(path)
        except ApiError as error:
            if error.code != 404:
                raise
            return None

    def items(self, path: str, **query: str | int) -> Iterator[dict[str, Any]]:
        """A list, page by page, so that a large one is never in memory whole."""
        address, began = _address(path, query), time.monotonic()
        self._watched.pop(address, None)
        while True:
            page = self.get(path, limit=PAGE_SIZE, **query)
            self._watched[address] = page["metadata"].get("resourceVersion", "")
            query["continue"] = page["metadata"].get("continue") or ""
            yield from page.pop("items", None) or []
            if not query["continue"]:
                self._reading_seconds += time.monotonic() - began
                return

    def create(self, path: str, body: Mapping[str, Any], **query: str) -> dict[str, Any]:
        return self._write("POST", _address(path, query), body)

    def replace(self, path: str, body: Mapping[str, Any], **query: str) -> dict[str, Any]:
        """With a resourceVersion in the body, this is a compare-and-swap that fails with the reason Conflict."""
        return self._write("PUT", _address(path, query), body)

    def patch(self, path: str, body: Mapping[str, Any], style: str = MERGE_PATCH, **query: str) -> dict[str, Any]:
        """A resourceVersion in the body makes it a compare-and-swap."""
        return self._write("PATCH", _address(path, query), body, style)

    def delete(self, path: str, options: Mapping[str, Any] | None = None) -> bool:
        """Returns whether the object was there."""
        try:
            self._insist(Request("DELETE", path, json.dumps(options).encode() if options else None))
        except ApiError as error:
            if error.code != 404:
                raise
            return False
        return True

    def server_time(self) -> float:
        """The one clock that all runs share. It costs a request only if there has been none."""
        if self._transport.server_time() is None:
            self.text("/version")
        now = self._transport.server_time()
        if now is None:
            raise Refusal("The API server's answers have no Date header. Let the proxy in front of it pass that on.")
        return now

    def wait_for_change(self, seconds: float) -> None:
        """Until a list that was read since the last wait changes, or the time is up. It may also end for nothing."""
        lists, self._watched = self._watched, {}
        # Large lists are read for half of the time at most.
        rest = min(seconds, max(SHORTEST_WATCH, self._reading_seconds)) if lists else seconds
        self._reading_seconds = 0
        pause(rest)
        if rest < seconds:
            self._transport.watch(lists, seconds - rest)

    def watch_object(self, path: str) -> None:
        """Lets the next wait also end with a change to this object, which need not exist."""
        collection, dummy, name = path.rpartition("/")
        self._watched[f"{collection}?fieldSelector=metadata.name%3D{name}"] = ""

    @contextmanager
    def unwatched(self) -> Iterator[None]:
        """For lists whose changes no wait needs to hear of. Each watch is a request."""
        before = dict(self._watched), self._reading_seconds
        try:
            yield
        finally:
            self._watched, self._reading_seconds = before

    def changes(self, seconds: float) -> Iterator[float]:
        """Yields the seconds spent: at once, whenever a list that the loop reads changes, and when the time is up."""
        self._watched, self._reading_seconds = {}, 0
        return attempts(seconds, _LONGEST_WATCH, self.wait_for_change)

    def _write(self, method: str, path: str, body: Mapping[str, Any], form: str = "application/json") -> dict[str, Any]:
        text = json.dumps(body, ensure_ascii=False)
        text = _NOT_PLAIN_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", text)
        document: dict[str, Any] = json.loads(self._insist(Request(method, path, text.encode(), form)))
        return document

    def _try(self, request: Request) -> bytes:
        code, body = self._transport.send(request)
        if code >= 300:
            raise ApiError(request, code, body)
        return body

    def _insist(self, request: Request) -> bytes:
        """A write may take effect and still be tried again, so callers send only writes that are safe to repeat."""
        began, is_denial_final = time.monotonic(), False
        while True:
            try:
                return self._try(request)
            except ApiError as error:
                if error.code in (401, 403) and not is_denial_final:
                    # A credential plugin is asked anew after a 401. An API server that is starting forbids
                    # everything, until it has loaded its roles.
                    is_denial_final = error.code == 401 or self._is_ready()
                    if is_denial_final:
                        continue
                elif not error.may_pass:
                    raise
                patience = max(self.patience, _LEAST_PATIENCE_WHEN_BUSY if error.code == 429 else 0)
                if time.monotonic() - began >= patience:
                    raise ApiUnavailable(
                        f"The API server has not answered for {patience:.0f} s: {error.message}\n"
                        "Check the control plane, then run the same command again."
                    ) from None
            pause(1)

    def _is_ready(self) -> bool:
        return self._transport.send(Request("GET", "/readyz"))[0] == 200


def _address(path: str, query: Mapping[str, str | int]) -> str:
    return f"{path}?{urlencode(query)}" if query else path


def _status_in(body: bytes) -> dict[str, Any]:
    with suppress(ValueError):
        document = json.loads(body)
        if isinstance(document, dict) and document.get("kind") == "Status":
            return document
    return {}
