"""Asks the operator, where there is one. Workers have no terminal of their own, so Ansible's Display does it."""

from __future__ import annotations

from ansible.errors import AnsiblePromptInterrupt, AnsiblePromptNoninteractive
from ansible.utils.display import Display

from .runner import is_runner_job


def ask(question: str, seconds: int | None = None) -> str | None:
    """None when there is no terminal."""
    # Its jobs have a pseudo-terminal, at which nobody sits.
    if is_runner_job():
        return None
    try:
        answer: bytes = Display().prompt_until(question, seconds=seconds)
    except AnsiblePromptNoninteractive:
        return None
    except AnsiblePromptInterrupt:
        return ""
    return answer.decode(errors="replace").strip()


def has_terminal() -> bool:
    return ask("", seconds=0) is not None
