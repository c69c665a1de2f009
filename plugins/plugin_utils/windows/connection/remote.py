"""One call to a Windows host: carry out a plan's steps, then read the host. Each call is one remote process."""

from __future__ import annotations

import base64
import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from ....module_utils.errors import Refusal
from ...executor.steps import Batch, Step
from ...playbook.connection_errors import controller_error, is_connection_error
from ..facts import HostFacts
from . import envelope, language_mode
from .remedies import remedy

_LOCK_SECONDS = 1800
_SIGNS_OF_A_CUT = ("connection aborted", "connection reset", "connection broken", "read timed out")


class ContactLost(Refusal):
    """The host cannot be reached. A call that was under way may or may not have taken effect."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"Ansible cannot reach it: {cause}\n{remedy(cause)}")
        # The host had answered, unlike one that is down or refuses the login.
        self.was_cut = any(sign in cause.lower() for sign in _SIGNS_OF_A_CUT)


@dataclass(frozen=True)
class Answer:
    facts: HostFacts
    # The plan's assumptions no longer held, so nothing was done.
    outdated: bool = False
    done: int = 0
    error: str | None = None
    restart: bool = False
    # Of the query's sealed files. They may hold secrets, so they are no part of the facts.
    texts: dict[str, str] = field(default_factory=dict)


def call(
    execute: Callable[[dict[str, Any]], dict[str, Any]],
    run_command: Callable[[str], str],
    plan: Batch,
    query: dict[str, Any],
    lock_seconds: int = _LOCK_SECONDS,
) -> Answer:
    key = envelope.new_key()
    request = {
        "lock_seconds": lock_seconds,
        "assumes": [{"path": path, "exists": exists} for path, exists in plan.assumes.items()],
        "steps": list(map(Step.request, plan.steps)),
        "on_failure": list(map(Step.request, plan.on_failure)),
        "always": list(map(Step.request, plan.always)),
        "query": {**query, "key": key},
    }
    try:
        # As base64, no value is taken for a date, a template or a shell word on the way.
        reply = execute({"request": base64.b64encode(json.dumps(request).encode()).decode()})
    except Exception as error:
        if not is_connection_error(error):
            raise controller_error(error) from None
        raise ContactLost(str(error).strip() or type(error).__name__) from None
    if reply.get("failed") or "facts" not in reply:
        said = "\n".join(str(reply[key]).strip() for key in ("msg", "module_stderr") if reply.get(key))
        raise Refusal(
            language_mode.problem(run_command)
            or f"PowerShell failed on it: {said}\nCheck that it is a Windows Server host, then run again."
        )
    if not reply["facts"]["administrator"]:
        raise Refusal(
            "ansible_user has no administrator rights there. Use a member of Administrators; for a local account "
            "other than Administrator, also set the registry value LocalAccountTokenFilterPolicy to 1."
        )
    facts = HostFacts.from_answer(reply["facts"], time.time())
    texts = {path: envelope.unseal(reply["facts"]["sealed"][path], key) for path in reply["facts"].get("sealed", ())}
    return Answer(facts.with_documents(texts), bool(reply.get("outdated")), texts=texts, **(reply.get("outcome") or {}))


def explain_failure(plan: Batch, answer: Answer) -> str:
    step = plan.steps[answer.done]
    lines = [f"Could not {step.summary}: {answer.error}"]
    if step.log and answer.facts.logs.get(step.log):
        lines += [f"The end of {step.log}:", answer.facts.logs[step.log]]
    return "\n".join([*lines, step.remedy or "Correct that, then run the same command again."])
