#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_boot_info
short_description: (Internal) Read which boot a host is in, and whether it needs and may have another
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - It changes nothing.
options:
  os:
    description: The host's system.
    type: str
    choices: [linux, windows]
    default: linux
  steady_node:
    description: The name of a control-plane node. Wait first until the host's own static pods are ready, and stay so.
    type: str
  etcd_timeout:
    description:
      - On a control-plane host that also runs an external etcd. Fail unless every member is healthy in so many seconds.
    type: int
  for_etcd_member:
    description: With O(etcd_timeout), ask also if no member runs on this host.
    type: bool
    default: false
"""

EXAMPLES = r"""
- name: Read the boot ID
  mixedfleet.kubeadm.kube_boot_info:
    os: windows
  register: reboot_reading
"""

RETURN = r"""
boot_id:
  description: What the kubelet reports as C(bootID). Empty if the host has none.
  returned: success
  type: str
signs:
  description: The reasons why a restart is pending.
  returned: success
  type: list
  elements: str
obstacles:
  description: The reasons why the host must not be restarted.
  returned: success
  type: list
  elements: str
"""

import os
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.linux import boot
from ..module_utils.linux.control_plane.local_api import wait_until_steady
from ..module_utils.linux.etcd.external import require_every_member
from ..module_utils.linux.module import run_on_host
from ..module_utils.linux.shell import Shell

_STEADY_SECONDS = 5


def main() -> None:
    arguments = {
        "os": {"type": "str", "choices": ["linux", "windows"], "default": "linux"},
        "steady_node": {"type": "str"},
        "etcd_timeout": {"type": "int"},
        "for_etcd_member": {"type": "bool", "default": False},
    }
    module = AnsibleModule(arguments, supports_check_mode=True)

    def read(shell: Shell) -> dict[str, Any]:
        if module.params["steady_node"]:
            wait_until_steady(shell, module.params["steady_node"], _STEADY_SECONDS)
        signs, obstacles = boot.signs() + boot.signs_of_dnf(shell), boot.unbootable(Path("/"), os.uname().release)
        if module.params["etcd_timeout"] is not None:
            require_every_member(module.params["etcd_timeout"], module.params["for_etcd_member"])
        return {"changed": False, "boot_id": boot.boot_id(), "signs": signs, "obstacles": obstacles}

    run_on_host(module, read)


if __name__ == "__main__":
    main()
