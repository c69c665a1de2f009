# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from typing import Any, ClassVar

from ..plugin_utils.linux.action import LinuxAction


class ActionModule(LinuxAction):
    """See plugins/modules/kubeadm_switch.py."""

    ARGUMENTS: ClassVar[dict[str, dict[str, Any]]] = {
        **LinuxAction.ARGUMENTS,
        "rollout_id": {"type": "str", "required": True},
    }
