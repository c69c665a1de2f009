"""Application control lets PowerShell run only signed scripts in full. Ours then fail before their first line."""

from __future__ import annotations

import base64
from collections.abc import Callable

from ...playbook.connection_errors import is_connection_error

_SCRIPT = base64.b64encode("$ExecutionContext.SessionState.LanguageMode".encode("utf-16-le")).decode()
# Ansible's own way to start PowerShell, which each connection plugin passes on as it is.
_COMMAND = f"PowerShell -NoProfile -NonInteractive -ExecutionPolicy Unrestricted -EncodedCommand {_SCRIPT}"


def problem(run_command: Callable[[str], str]) -> str | None:
    """Asks a host on which a module has failed, since the failure's own words depend on the display language."""
    try:
        printed = run_command(_COMMAND)
    except Exception as error:
        if is_connection_error(error):
            return None
        raise
    if "ConstrainedLanguage" not in printed.split():
        return None
    return (
        "Its PowerShell runs in ConstrainedLanguage mode, as an App Control (WDAC) or AppLocker policy enforces, "
        "and this collection's scripts are not signed. Put that policy in audit mode for this host, or exempt its "
        "scripts (for App Control: Set-RuleOption -FilePath POLICY.xml -Option 11), then run again."
    )
