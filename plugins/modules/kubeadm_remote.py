#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_remote
short_description: (Internal) Carry out steps on a Linux host, or read it
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - It is internal to the collection, and its request may change in any release.
  - It takes the host's lock and carries out the steps that the controller planned. It decides nothing.
options:
  request:
    description: The steps and the query, as JSON.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Look at the host, which calls this module
  mixedfleet.kubeadm.kubeadm_host_info:
  become: true
"""

RETURN = r"""
answer:
  description: The outcome or the facts, encrypted with the request's key, so that verbose output shows no password.
  returned: success
  type: str
"""

import json

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.linux.envelope import seal
from ..module_utils.linux.executor import Request, serve
from ..module_utils.linux.module import run_on_host
from ..module_utils.records import load


def main() -> None:
    # In check mode, the controller sends only steps that write nothing.
    module = AnsibleModule({"request": {"type": "str", "required": True, "no_log": True}}, supports_check_mode=True)
    request = json.loads(module.params["request"])
    run_on_host(module, lambda shell: {"answer": seal(serve(shell, load(Request, request)), request["key"])})


if __name__ == "__main__":
    main()
