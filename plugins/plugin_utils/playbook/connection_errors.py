"""Tells a host that cannot be reached from an error on the controller, when running a module raises."""

from __future__ import annotations

import traceback
from pathlib import Path

from ansible.errors import AnsibleConnectionFailure

from ...module_utils.errors import Refusal


def is_connection_error(error: Exception) -> bool:
    """Each connection plugin lets its own library's errors through, so only where one was raised says what it is."""
    modules = (frame.f_globals.get("__name__", "") for frame, dummy in traceback.walk_tb(error.__traceback__))
    return isinstance(error, AnsibleConnectionFailure) or any(".plugins.connection." in name for name in modules)


def controller_error(error: Exception) -> Refusal:
    if isinstance(error, Refusal):
        return error
    place = traceback.extract_tb(error.__traceback__)[-1]
    remedy = (
        "Set ansible_become: false for kube_windows: an administrator needs no other account."
        if "Become plugin" in str(error)
        else "The connection is not the cause. If your settings and the controller's disk are not either, report this."
    )
    return Refusal(
        f"Its task failed on the controller, in {Path(place.filename).name}:{place.lineno}, "
        f"with {type(error).__name__}: {error}\n{remedy}"
    )
