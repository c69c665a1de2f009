"""What the modules that run on a Linux host share."""

from __future__ import annotations

import os
import signal
from typing import Any, Callable, Sequence

from ansible.module_utils.basic import AnsibleModule

from ..errors import Refusal
from ..release.downloads import without_credentials
from .shell import Shell


def reported(changes: Sequence[str], **more: Any) -> dict[str, Any]:
    lines = "".join(f"{change}\n" for change in changes)
    return {
        "changed": bool(changes),
        "changes": list(changes),
        **({"diff": {"prepared": lines}} if lines else {}),
        **more,
    }


def explained(error: Refusal | OSError) -> str:
    if isinstance(error, Refusal):
        return without_credentials(str(error))
    return f"{error}. Correct that, then run the same command again."


def run_on_host(module: AnsibleModule, work: Callable[[Shell], dict[str, Any]]) -> None:
    # A step that has begun is finished, even if the controller goes away.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    os.umask(0o022)
    try:
        result = work(Shell(module.run_command))
    except (Refusal, OSError) as error:
        module.fail_json(msg=explained(error))
    else:
        module.exit_json(**result)
