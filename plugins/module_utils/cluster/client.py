"""The cluster client: kubectl, with patience for an API server that is briefly away."""

from __future__ import annotations

import json
import re
import time
from typing import Any, Callable, Iterator, Optional, Sequence, Tuple
from urllib.parse import urlencode

from ..errors import Refusal

# Takes a command and its standard input; gives the exit code, standard output and standard error.
Runner = Callable[[Sequence[str], Optional[str]], Tuple[int, str, str]]

PAGE_SIZE = 500
_API_IS_AWAY = re.compile(
    r"connection refused|was refused|connection reset|Unable to connect|i/o timeout|handshake timeout|\bEOF\b"
    r"|deadline exceeded|Client\.Timeout|no route to host|http2: |etcdserver: |shutting down|has not been installed"
    r"|\((ServiceUnavailable|Timeout|ServerTimeout)\)|currently unable to handle"
)
# The API server is not away, though these hold the same words.
_IS_AN_ANSWER = re.compile(r"x509: |getting credentials|failed calling webhook|too large|space exceeded")


class ApiError(Refusal):
    """The API server answered, and said no."""

    def __init__(self, stderr: str) -> None:
        super().__init__(f"kubectl failed: {stderr.strip()}")
        self.message = stderr.strip()
        match = re.search(r"Error from server \((\w+)\)", stderr)
        self.reason = match[1] if match else ""


class ApiUnavailable(Refusal):
    """The API server did not answer. This says nothing about any node."""


def delete_options(uid: str, grace_period: int | None = None) -> dict[str, Any]:
    """For that very object. If a successor has taken its name, the request fails with the reason Conflict."""
    grace = {} if grace_period is None else {"gracePeriodSeconds": grace_period}
    return {"apiVersion": "v1", "kind": "DeleteOptions", "preconditions": {"uid": uid}, **grace}


class Client:
    def __init__(self, command: Sequence[str], runner: Runner, patience: float = 120) -> None:
        self.command = list(command)
        self.patience = patience
        self._runner = runner

    def attempt(self, *arguments: str, stdin: str | None = None) -> tuple[int, str, str]:
        """Runs kubectl once, whatever comes of it."""
        return self._runner([*self.command, *arguments], stdin)

    def run(self, *arguments: str, stdin: str | None = None, accept: Sequence[int] = (0,)) -> str:
        """A write may take effect and still be tried again, so callers send only writes that are safe to repeat."""
        deadline = time.monotonic() + self.patience
        is_known_ready = False
        while True:
            code, stdout, stderr = self.attempt(*arguments, stdin=stdin)
            if code in accept:
                return stdout
            if "(Forbidden)" in stderr and not is_known_ready:
                # An API server that is starting forbids everything, until it has loaded its roles.
                is_known_ready = self.attempt("get", "--request-timeout=30s", "--raw", "/readyz")[0] == 0
                if is_known_ready:
                    continue
            elif not _API_IS_AWAY.search(stderr) or _IS_AN_ANSWER.search(stderr):
                raise ApiError(stderr)
            if time.monotonic() >= deadline:
                raise ApiUnavailable(
                    f"The API server has not answered for {self.patience:.0f} s: {stderr.strip().splitlines()[-1]}\n"
                    "Check the control plane, then run the same command again."
                )
            time.sleep(1)

    def text(self, path: str, **query: str | int) -> str:
        # --raw spares the discovery requests that kubectl would otherwise make first.
        return self.run("get", "--request-timeout=30s", "--raw", f"{path}?{urlencode(query)}" if query else path)

    def get(self, path: str, **query: str | int) -> dict[str, Any]:
        document: dict[str, Any] = json.loads(self.text(path, **query))
        return document

    def find(self, path: str) -> dict[str, Any] | None:
        try:
            return self.get(path)
        except ApiError as error:
            if error.reason != "NotFound":
                raise
            return None

    def items(self, path: str, **query: str | int) -> Iterator[dict[str, Any]]:
        """A list, page by page, so that a large one is never in memory whole."""
        while True:
            page = self.get(path, limit=PAGE_SIZE, **query)
            yield from page.get("items") or []
            query["continue"] = page["metadata"].get("continue") or ""
            if not query["continue"]:
                return

    def create(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        return self._send("create", path, body)

    def replace(self, path: str, body: dict[str, Any]) -> dict[str, Any]:
        """With a resourceVersion in the body, this is a compare-and-swap that fails with the reason Conflict."""
        return self._send("replace", path, body, "--validate=false")

    def delete(self, path: str, options: dict[str, Any] | None = None) -> bool:
        """Returns whether the object was there."""
        try:
            if options:
                self._send("delete", path, options)
            else:
                self.run("delete", "--request-timeout=30s", "--raw", path)
        except ApiError as error:
            if error.reason != "NotFound":
                raise
            return False
        return True

    def patch(self, path: str, body: dict[str, Any], **query: str) -> dict[str, Any]:
        """A JSON merge patch. A resourceVersion in it makes it a compare-and-swap."""
        *scope, resource, name = path.split("/")
        options = ["--type=merge", "--output=json", "--request-timeout=30s"]
        options += [f"--namespace={scope[-1]}"] if "namespaces" in scope else []
        options += [f"--field-manager={query['fieldManager']}"] if query else []
        document: dict[str, Any] = json.loads(self.run("patch", resource, name, *options, "--patch", json.dumps(body)))
        return document

    def _send(self, verb: str, path: str, body: dict[str, Any], *options: str) -> dict[str, Any]:
        answer = self.run(verb, "--request-timeout=30s", "--raw", path, "-f", "-", *options, stdin=json.dumps(body))
        document: dict[str, Any] = json.loads(answer)
        return document
