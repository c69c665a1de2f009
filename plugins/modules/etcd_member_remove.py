#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_member_remove
short_description: Remove a member from stacked etcd, if the quorum allows it
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Runs on a control-plane host that stays. It asks every member for its health, and refuses to remove the last one
    or to leave etcd without a quorum. Check mode makes the same checks.
  - It does nothing where etcd is external, or when there is no such member.
options:
  names:
    description: The members to remove, which kubeadm names after their nodes. They are judged together.
    type: list
    elements: str
    required: true
  addresses:
    description: Also remove the members at these addresses. One that never started has no name.
    type: list
    elements: str
    default: []
"""

EXAMPLES = r"""
- name: Remove cp-3
  mixedfleet.kubeadm.etcd_member_remove:
    names: [cp-3]
  become: true
  delegate_to: cp-1
"""

RETURN = r"""
changes:
  description: What was done, or in check mode would be.
  returned: success
  type: list
  elements: str
"""

from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.linux.etcd.client import Etcd, remove_members
from ..module_utils.linux.module import reported, run_on_host
from ..module_utils.linux.shell import Shell


def main() -> None:
    arguments = {
        "names": {"type": "list", "elements": "str", "required": True},
        "addresses": {"type": "list", "elements": "str", "default": []},
    }
    module = AnsibleModule(arguments, supports_check_mode=True)

    def remove(shell: Shell) -> dict[str, Any]:
        etcd, given = Etcd.local(), module.params
        return reported(remove_members(etcd, given["names"], given["addresses"], module.check_mode) if etcd else [])

    run_on_host(module, remove)


if __name__ == "__main__":
    main()
