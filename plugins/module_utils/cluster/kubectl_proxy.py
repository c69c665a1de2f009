"""The way to the API server: one `kubectl proxy` for a whole task, on a socket in a private folder.

kubectl does what a kubeconfig asks for, such as credential plugins and proxies, so hosts need no Python package.
"""

from __future__ import annotations

import http.client
import os
import re
import secrets
import socket
import subprocess
import tempfile
import threading
import time
import weakref
from contextlib import closing, suppress
from email.utils import parsedate_to_datetime
from typing import IO, Mapping, Sequence
from urllib.parse import quote

from .. import names
from ..errors import Refusal
from .client import Request

# The socket is an administrator's access. This shell owns it, and reads from a pipe that the kernel closes however the
# task ends. The last line is for what kubectl has started: the shell has a process group of its own.
_OWNER = """
folder=$1; shift
mkdir -m 700 "$folder" || exit
"$@" </dev/null &
exec >/dev/null 2>&1
trap : HUP INT TERM
read -r line
kill -s KILL $!
wait
rm -rf "$folder"
kill -s KILL 0
"""
# Not TMPDIR, which may be longer than the hundred bytes that a socket's path can have.
_FOLDER = "/tmp/mixedfleet-api-"
# The filter is for browsers, and would reject some pods by their names. The server's path is for Rancher and its like.
_OPTIONS = ("--disable-filter", "--append-server-path")
# The API server names a field's manager after the User-Agent. Without an encoding of ours, kubectl asks for gzip.
_HEADERS = {"User-Agent": names.FIELD_MANAGER, "Accept": "application/json, */*", "Accept-Encoding": ""}
# kubectl gives a plain 500 for every request that it could not deliver. Waiting does not help with these two causes.
_KUBECONFIG_IS_AT_FAULT = re.compile(r"x509: |getting credentials: ")
_KUBECTL_LOG_LINE = re.compile(r"[IWE]\d{4} ")
_CONNECTION_ERRORS = (OSError, http.client.HTTPException)


class KubectlProxy:
    """Starts with the first request, and ends when nothing refers to it any more."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str] | None = None) -> None:
        self._command, self._environment = command, environment or {}
        self._process: _Process | None = None
        self._starting = threading.Lock()
        self._watches: dict[str, _Watch] = {}
        self._changed = threading.Event()
        self._clock_offset: float | None = None

    def send(self, request: Request) -> tuple[int, bytes]:
        process = self._running()
        try:
            code, date, body = process.exchange(request)
        except socket.timeout:
            return 504, f"no answer within {request.timeout:.0f} s".encode()
        except _CONNECTION_ERRORS as error:
            return 502, f"the connection broke: {error}".encode()
        # A failure may be kubectl's, with this host's time.
        if code < 500 and date:
            self._clock_offset = parsedate_to_datetime(date).timestamp() - time.monotonic()
        if code == 500 and not body.startswith(b"{"):
            cause = body.decode(errors="replace").strip()
            if _KUBECONFIG_IS_AT_FAULT.search(cause):
                raise _unusable(f"{cause}\n{process.complaints()}")
        return code, body

    def watch(self, lists: Mapping[str, str], seconds: float) -> None:
        """A watch stays open from one wait to the next, for as long as its list is asked for."""
        for address, watch in list(self._watches.items()):
            if address not in lists or not watch.is_alive():
                self._watches.pop(address).end()
        for address, version in lists.items():
            if address not in self._watches:
                stream = f"{address}{'&' if '?' in address else '?'}watch=true&resourceVersion={version}"
                self._watches[address] = _Watch(_Connection(self._running().socket_path), stream, self._changed)
        self._changed.wait(seconds)
        self._changed.clear()

    def server_time(self) -> float | None:
        return None if self._clock_offset is None else self._clock_offset + time.monotonic()

    def _running(self) -> _Process:
        with self._starting:
            if self._process is None or self._process.has_ended:
                self._process = _Process(self._command, self._environment)
            return self._process


class _Connection(http.client.HTTPConnection):
    def __init__(self, socket_path: str) -> None:
        super().__init__("localhost")
        self._socket_path = socket_path

    def connect(self) -> None:
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(self._socket_path)

    def ask(self, request: Request) -> http.client.HTTPResponse:
        if self.sock is None:
            self.connect()
        self.sock.settimeout(request.timeout)
        headers = {**_HEADERS, "Content-Type": request.content_type}
        self.request(request.method, quote(request.address, safe="/?=&%+:,@"), request.body, headers)
        return self.getresponse()


class _Process:
    def __init__(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        folder = _FOLDER + secrets.token_hex(8)
        self.socket_path, self.has_ended = f"{folder}/socket", False
        self._idle: list[_Connection] = []
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        # pylint: disable-next=ansible-bad-function
        owner = subprocess.Popen(
            ["/bin/sh", "-c", _OWNER, "sh", folder, *command, "proxy", *_OPTIONS, f"--unix-socket={self.socket_path}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={**os.environ, **environment},
            start_new_session=True,
        )
        end = weakref.finalize(self, _end, owner, self._errors, self._idle)
        # kubectl prints a line once it listens.
        if not (owner.stdout and any(self.socket_path.encode() in line for line in owner.stdout)):
            cause = self.complaints() or f"{command[0]} ended without a word."
            end()
            raise _unusable(cause)

    def exchange(self, request: Request) -> tuple[int, str, bytes]:
        """The status code, Date header and body. Each thread has a connection to itself, and leaves it for others."""
        try:
            connection = self._idle.pop()
        except IndexError:
            connection = _Connection(self.socket_path)
        try:
            response = connection.ask(request)
            return response.status, response.getheader("Date", ""), response.read()
        except BaseException as error:
            connection.close()
            self.has_ended |= isinstance(error, (ConnectionRefusedError, FileNotFoundError))
            raise
        finally:
            self._idle.append(connection)

    def complaints(self) -> str:
        """What kubectl and a credential plugin have written for a person to read."""
        text = os.pread(self._errors.fileno(), 2**16, 0).decode(errors="replace")
        return "\n".join(line for line in text.splitlines() if not _KUBECTL_LOG_LINE.match(line))


class _Watch(threading.Thread):
    """Any event counts as a change, and so does the end: where watches fail, a wait polls."""

    def __init__(self, connection: _Connection, address: str, changed: threading.Event) -> None:
        super().__init__(daemon=True)
        self._connection, self._address, self._changed = connection, address, changed
        self.start()

    def run(self) -> None:
        with suppress(*_CONNECTION_ERRORS), closing(self._connection):
            events = self._connection.ask(Request("GET", self._address, timeout=3600))
            while events.read1(2**16):
                self._changed.set()
        self._changed.set()

    def end(self) -> None:
        # This end is no news.
        self._changed = threading.Event()
        stream = self._connection.sock
        if stream:
            with suppress(OSError):
                stream.shutdown(socket.SHUT_RDWR)


def _end(owner: subprocess.Popen[bytes], errors: IO[bytes], connections: list[_Connection]) -> None:
    # A line, since a fork of this process may hold the pipe open.
    owner.communicate(b"\n")
    errors.close()
    for connection in connections:
        connection.close()


def _unusable(cause: str) -> Refusal:
    remedy = "Correct the kubeconfig, then run again."
    if "certificate has expired" in cause:
        remedy = "Unless a clock is wrong, the API server's certificate has expired. Run renew-certificates.yml."
    return Refusal(f"kubectl cannot reach the cluster: {cause.strip()}\n{remedy}")
