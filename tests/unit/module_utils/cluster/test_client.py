import time

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import (
    ApiError,
    ApiUnavailable,
    Client,
)

from tests.proxy_stand_in import AWAY, failure, success

PASSING = (
    AWAY,
    (502, b"<html>Bad Gateway</html>"),
    (429, b"Too many requests, please try again later.\n"),
    failure("TooManyRequests", "storage is (re)initializing"),
    failure("", "etcdserver: leader changed"),
    failure("", "rpc error: code = Unavailable desc = error reading from server: EOF"),
    failure("ServerTimeout"),
    failure("ServiceUnavailable", "the server is currently unable to handle the request"),
    failure("Timeout", "request did not complete within the allotted timeout"),
)
FINAL = (
    ("Conflict", 'Operation cannot be fulfilled on nodes "win-1"'),
    ("TooManyRequests", "Cannot evict pod as it would violate the pod's disruption budget."),
    ("InternalError", 'failed calling webhook "policy.example": context deadline exceeded'),
    ("Invalid", "denied, since etcdserver: is no name for a pod"),
    ("", "This pod has more than one PodDisruptionBudget, which the eviction subresource does not support."),
    ("", "etcdserver: request is too large"),
    ("", "etcdserver: mvcc: database space exceeded"),
)
EVICTION = "/api/v1/namespaces/shop/pods/web/eviction"
FORBIDDEN, READY, BACK = failure("Forbidden"), (200, b"ok"), success({"back": True})


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    monkeypatch.setattr(time, "monotonic", lambda: sum(slept))


class Answers:
    """The last answer repeats."""

    def __init__(self, *answers):
        self.left, self.asked, self.watched = list(answers), [], []

    def send(self, request):
        self.asked.append(request.address)
        return self.left.pop(0) if len(self.left) > 1 else self.left[0]

    def watch(self, lists, seconds):
        self.watched.append(dict(lists))


def answering(*answers, patience=30):
    return Client(Answers(*answers), patience)


def page(*items, **metadata):
    return success({"metadata": metadata, "items": items})


@pytest.mark.parametrize("answer", PASSING)
def test_api_server_that_is_briefly_away_is_waited_for(answer):
    assert answering(answer, answer, BACK).get("/version") == {"back": True}


@pytest.mark.parametrize(("reason", "message"), FINAL)
def test_answer_that_waiting_cannot_change_fails_at_once(reason, message):
    with pytest.raises(ApiError) as raised:
        answering(failure(reason, message), BACK).create(EVICTION, {})
    assert (raised.value.reason, raised.value.message) == (reason, message)
    assert message in str(raised.value)


def test_shed_load_is_not_taken_for_a_budgets_refusal_even_with_no_patience():
    assert answering((429, b"Too many requests"), BACK, patience=0).create(EVICTION, {}) == {"back": True}


def test_api_server_that_stays_away_is_not_mistaken_for_a_missing_object():
    with pytest.raises(ApiUnavailable, match=r"30 s: .* connection refused"):
        answering(AWAY).find("/api/v1/nodes/win-1")
    assert 30 <= time.monotonic() < 40


@pytest.mark.parametrize("absent", [failure("NotFound"), (404, b"404 page not found\n")])
def test_only_not_found_means_absent(absent):
    missing = answering(absent)
    assert (missing.find("/x"), missing.delete("/x")) == (None, False)
    for method in (Client.find, Client.delete):
        with pytest.raises(ApiError, match="Forbidden"):
            method(answering(FORBIDDEN, READY, FORBIDDEN), "/x")


def test_api_server_that_forbids_requests_while_it_starts_is_waited_for():
    not_ready = (500, b"[-]poststarthook/rbac/bootstrap-roles failed: not finished")
    assert answering(FORBIDDEN, not_ready, FORBIDDEN, READY, BACK).get("/x") == {"back": True}
    # The right to ask whether it is ready comes from a role too.
    assert answering(*[FORBIDDEN] * 5, READY, BACK).get("/x") == {"back": True}


def test_credential_that_is_turned_down_gets_one_more_try():
    denied = failure("Unauthorized")
    assert answering(denied, BACK).get("/x") == {"back": True}
    with pytest.raises(ApiError, match="Unauthorized"):
        answering(denied, denied, BACK).get("/x")


def test_list_is_read_to_its_last_page():
    api = Answers(page(1, 2, **{"continue": "next"}), page(3))
    assert list(Client(api).items("/api/v1/pods", labelSelector="a=b")) == [1, 2, 3]
    assert [("labelSelector=a%3Db" in asked, "continue=next" in asked) for asked in api.asked] == [
        (True, False),
        (True, True),
    ]


def test_wait_watches_what_the_loop_reads_and_a_list_that_never_rests_is_not_read_without_pause():
    api = Answers(page(resourceVersion="7"))
    client = Client(api)
    list(client.items("/earlier"))
    looks = [spent for spent in client.changes(2) if not list(client.items("/pods", fieldSelector="a=b"))]
    assert looks == [0, 0.5, 1, 1.5, 2]
    assert api.watched == [{"/pods?fieldSelector=a%3Db": "7"}] * 3
