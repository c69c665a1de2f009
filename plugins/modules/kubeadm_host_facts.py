#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_host_facts
short_description: (Internal) Ask whether a Linux host runs a control plane
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - It needs no setting and changes nothing, so it can be asked before anything else is known.
"""

EXAMPLES = r"""
- name: Ask whether the host runs a control plane
  mixedfleet.kubeadm.kubeadm_host_facts:
  become: true
"""

RETURN = r"""
control_plane:
  description: Whether the host is a finished member of a control plane.
  returned: success
  type: bool
"""

import os

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.linux import kubelet, paths
from ..module_utils.linux.module import run_on_host
from ..module_utils.linux.state import JOINING_CONTROL_PLANE, RESETTING, State, init_is_unfinished


def is_finished_control_plane() -> bool:
    if not os.access(paths.ADMIN_KUBECONFIG, os.R_OK) or not paths.KUBELET_KUBECONFIG.exists():
        return False
    building = State.read().building
    is_half_made = building in (JOINING_CONTROL_PLANE, RESETTING)
    return not is_half_made and not init_is_unfinished(building, kubelet.has_own_certificate())


def main() -> None:
    module = AnsibleModule({}, supports_check_mode=True)
    run_on_host(module, lambda shell: {"changed": False, "control_plane": is_finished_control_plane()})


if __name__ == "__main__":
    main()
