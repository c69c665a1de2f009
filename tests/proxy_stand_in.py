"""What a stand-in for the API server needs to be a Client's transport, or the program `kubectl proxy`."""

from __future__ import annotations

import json
import socketserver
from collections.abc import Callable, Sequence
from http.server import BaseHTTPRequestHandler

from plugins.module_utils.cluster.client import Request

CODES = {
    "Unauthorized": 401,
    "Forbidden": 403,
    "NotFound": 404,
    "AlreadyExists": 409,
    "Conflict": 409,
    "Invalid": 422,
    "TooManyRequests": 429,
    "InternalError": 500,
    "ServerTimeout": 500,
    "": 500,
    "ServiceUnavailable": 503,
    "Timeout": 504,
}
# kubectl's own answer when it cannot deliver a request.
AWAY = (500, b"dial tcp 192.0.2.10:6443: connect: connection refused\n")


def success(document: object) -> tuple[int, bytes]:
    return 200, json.dumps(document).encode()


def failure(reason: str, message: str = "no") -> tuple[int, bytes]:
    status = {"kind": "Status", "status": "Failure", "reason": reason, "message": message, "code": CODES[reason]}
    return CODES[reason], json.dumps(status).encode()


def serve(arguments: Sequence[str], send: Callable[[Request], tuple[int, bytes]]) -> None:
    """`arguments` are kubectl's. Each watch ends at once, as the API server may end one, so its client polls."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def answer(self) -> None:
            sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            request = Request(self.command, self.path, sent or None, self.headers["Content-Type"])
            code, body = (200, b"") if "watch=true" in self.path else send(request)
            self.send_response_only(code)
            self.send_header("Date", self.date_time_string())
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = answer  # noqa: N815

    (path,) = (argument.partition("=")[2] for argument in arguments if argument.startswith("--unix-socket="))
    with socketserver.ThreadingUnixStreamServer(path, Handler) as server:
        print(f"Starting to serve on {path}", flush=True)
        server.serve_forever()
