# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils.linux.action import LinuxAction


class ActionModule(LinuxAction):
    """See plugins/modules/kubeadm_join.py."""

    ARGUMENTS: ClassVar[dict[str, dict[str, Any]]] = {
        **LinuxAction.ARGUMENTS,
        "token": {"type": "str", "required": True, "no_log": True},
        "certificate_key": {"type": "str", "no_log": True},
    }
