"""One call to a Linux host: carry out a plan's steps, or read the host. Each call is one remote process."""

from __future__ import annotations

import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.linux.envelope import unseal
from ...module_utils.linux.facts import Facts, Query
from ...module_utils.linux.shell import last_lines
from ...module_utils.records import dump, load
from ..executor.steps import Batch, Outcome, Step
from .site import Site

Execute = Callable[[dict[str, Any]], Mapping[str, Any]]


@dataclass(frozen=True)
class Answer(Outcome):
    # Only if no step was carried out.
    facts: Facts | None = None
    # What each step gave. One that was allowed to fail, and did, gives its `error`.
    results: list[Any] = field(default_factory=list)

    def error_of(self, number: int) -> str:
        result = self.results[number]
        return str(result.get("error", "")) if isinstance(result, dict) else ""


def call(execute: Execute, site: Site, query: Query, plan: Batch, *, locks: bool, fingerprint: str = "") -> Answer:
    """With a `fingerprint`, the steps are carried out only if the host's files are as in that reading."""
    key = secrets.token_hex(32)
    request = {"key": key, "query": dump(query), "locks": locks, "fingerprint": fingerprint}
    request |= {part: list(map(Step.request, getattr(plan, part))) for part in ("steps", "on_failure", "always")}
    if plan:
        request |= {"environment": site.proxy_environment, "authorities": list(site.authorities.values())}
    # One string, so that no_log hides it whole and masks nothing else.
    reply = execute({"request": json.dumps(request, default=str)})
    if reply.get("failed") or "answer" not in reply:
        raise Refusal(cause_of(reply))
    said = unseal(reply["answer"], key)
    results = said.get("results", [])
    return Answer(
        outdated=said.get("outdated", False),
        done=len(results),
        error=said.get("error"),
        idle=[number for number, result in enumerate(results) if result is False],
        facts=load(Facts, said["facts"]) if "facts" in said else None,
        results=results,
    )


def read(execute: Execute, site: Site, query: Query, *, locks: bool) -> Facts:
    facts = call(execute, site, query, Batch(), locks=locks).facts
    if facts is None or not facts.is_root:
        raise Refusal("The tasks do not run as root. Let ansible_user use sudo, and leave ansible_become unset.")
    return facts


def cause_of(failure: Mapping[str, Any]) -> str:
    """Where sudo, Python or a full disk keeps the module from running, Ansible says only that it got no JSON."""
    printed = "\n".join(failure.get(stream) or "" for stream in ("module_stdout", "module_stderr"))
    if "No space left on device" in printed or "No usable temporary directory" in printed:
        return "Its disk is full or read-only, so nothing can run there. Make room, then run the same command again."
    return f"{failure.get('msg')}\n{last_lines(printed, 8)}".strip()
