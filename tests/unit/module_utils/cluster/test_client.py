import json
import time

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import (
    ApiError,
    ApiUnavailable,
    Client,
)

AWAY = (
    "The connection to the server 192.0.2.10:6443 was refused - did you specify the right host or port?",
    "Unable to connect to the server: dial tcp 192.0.2.10:6443: i/o timeout",
    "Unable to connect to the server: net/http: TLS handshake timeout",
    "error: unexpected EOF",
    "error: http2: client connection lost",
    "Error from server: etcdserver: leader changed",
    "Error from server (ServiceUnavailable): the server is currently unable to handle the request",
    "Error from server (Timeout): the server was unable to return a response in the time allotted",
)
FORBIDDEN = 'Error from server (Forbidden): nodes is forbidden: User "me" cannot list resource "nodes"'
READY = {"ready": True}
FINAL = (
    'Error from server (Conflict): Operation cannot be fulfilled on nodes "win-1"',
    "Error from server (TooManyRequests): Cannot evict pod as it would violate the pod's disruption budget.",
    "error: You must be logged in to the server (Unauthorized)",
    "Unable to connect to the server: tls: failed to verify certificate: x509: certificate has expired",
    "Unable to connect to the server: getting credentials: exec: executable kubelogin not found",
    'Error from server (InternalError): failed calling webhook "policy.example": connect: connection refused',
    "Error from server: etcdserver: request is too large",
)


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(slept))


def answering(*answers):
    """Text is an error, and anything else a document. The last answer repeats."""
    left = list(answers)

    def runner(command, stdin):
        answer = left.pop(0) if len(left) > 1 else left[0]
        return (1, "", answer) if isinstance(answer, str) else (0, json.dumps(answer), "")

    return Client(["kubectl"], runner, patience=30)


@pytest.mark.parametrize("error", AWAY)
def test_api_server_that_is_briefly_away_is_waited_for(error):
    assert answering(error, error, {"back": True}).get("/version") == {"back": True}


@pytest.mark.parametrize("error", FINAL)
def test_answer_that_waiting_cannot_change_fails_at_once(error):
    with pytest.raises(ApiError) as raised:
        answering(error, {}).get("/version")
    assert error in str(raised.value)


def test_api_server_that_stays_away_is_not_mistaken_for_a_missing_object():
    with pytest.raises(ApiUnavailable, match=r"30 s: .* was refused"):
        answering(AWAY[0]).find("/api/v1/nodes/win-1")
    assert 30 <= time.monotonic() < 40


def test_only_not_found_means_absent():
    missing = answering('Error from server (NotFound): nodes "win-1" not found')
    assert (missing.find("/x"), missing.delete("/x")) == (None, False)
    for method in (Client.find, Client.delete):
        with pytest.raises(ApiError, match="Forbidden"):
            method(answering(FORBIDDEN, READY, FORBIDDEN), "/x")


def test_api_server_that_forbids_requests_while_it_starts_is_waited_for():
    not_ready = "Error from server (InternalError): poststarthook/rbac/bootstrap-roles failed"
    assert answering(FORBIDDEN, not_ready, FORBIDDEN, READY, {"back": True}).get("/x") == {"back": True}


def test_list_is_read_to_its_last_page():
    def runner(command, stdin):
        assert "labelSelector=a%3Db" in command[-1]
        is_last = "continue=next" in command[-1]
        page = {"items": [3], "metadata": {}} if is_last else {"items": [1, 2], "metadata": {"continue": "next"}}
        return 0, json.dumps(page), ""

    assert list(Client(["kubectl"], runner).items("/api/v1/pods", labelSelector="a=b")) == [1, 2, 3]


def test_created_object_never_appears_on_the_command_line():
    def runner(command, stdin):
        assert "hunter2" not in " ".join(command)
        return 0, stdin, ""

    assert Client(["kubectl"], runner).create("/secrets", {"token": "hunter2"}) == {"token": "hunter2"}
