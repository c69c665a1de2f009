"""For jobs that go on without a host that does not answer. It must cost little time, and fail no task."""

from __future__ import annotations

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.release.downloads import without_credentials
from .action import Action
from .connection_errors import controller_error, is_connection_error

_LONGEST_REASON = 400
# Libraries wrap these in lines of their own, with addresses that would keep like causes from being grouped.
_NETWORK_CAUSE = re.compile(
    r"connection refused|no route to host|network is unreachable|connection timed out|connect timeout"
    r"|could not resolve hostname|name or service not known|temporary failure in name resolution",
    re.IGNORECASE,
)


class _TimeIsUp(BaseException):
    """No Exception, so that a connection plugin cannot take it for one to retry."""


class Unanswered(Refusal):
    """Ansible could not run anything on the host."""


def brief(cause: object) -> str:
    text = " ".join(without_credentials(str(cause)).split())
    return text if len(text) <= _LONGEST_REASON else text[: _LONGEST_REASON - 3] + "..."


@contextmanager
def within(seconds: float) -> Iterator[None]:
    """Ansible's keyword `timeout` is the same signal, but always fails the task, and has no limit for connecting."""

    def ring(*dummy: object) -> None:
        raise _TimeIsUp

    handler = signal.signal(signal.SIGALRM, ring)
    # It rings again each second, since a plugin's clean-up would wait for the same host.
    timer = signal.setitimer(signal.ITIMER_REAL, seconds, 1)
    try:
        yield
    except _TimeIsUp:
        raise Unanswered(f"no answer within {seconds:g} s") from None
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


class QuietAction(Action):
    def ask(self, module: str, arguments: dict[str, Any], seconds: float | None = None) -> dict[str, Any]:
        """Connecting gets a quarter as long as the answer. WinRM by itself waits 30 s for a host that is off."""
        try:
            with within(seconds / 4) if seconds else nullcontext():
                self._connection._connect()
            with within(seconds) if seconds else nullcontext():
                return self.execute(module, arguments)
        except Exception as error:
            # Removing Ansible's folder on the host would be one more wait, and a failure.
            self._connection._shell.tmpdir = None
            if not is_connection_error(error):
                raise controller_error(error) from None
            said = str(error) or type(error).__name__
            network = _NETWORK_CAUSE.search(said)
            raise Unanswered(network[0].lower() if network else brief(said)) from None

    def trouble(self, refusal: Refusal) -> str:
        return f"{'Ansible cannot reach ' * isinstance(refusal, Unanswered)}{self.host_name}: {brief(refusal)}"


def failure_of(answer: dict[str, Any]) -> str:
    return brief(" ".join(str(answer[key]) for key in ("msg", "module_stderr") if answer.get(key)))
