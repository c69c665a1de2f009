# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

from ..plugin_utils.playbook.progress import ModuleAction


class ActionModule(ModuleAction):
    """See plugins/modules/kube_flannel_port.py."""
