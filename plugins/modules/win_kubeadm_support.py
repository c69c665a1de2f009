#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: win_kubeadm_support
short_description: (Internal) The half of kube_support that runs on a Windows host
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Reads the ends of files, event logs and the state of the Host Networking Service. It writes nothing.
  - It is internal to the collection, and what it returns is not scrubbed. Use M(mixedfleet.kubeadm.kube_support).
options:
  request:
    description: The sources and the limits, as JSON in base64.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Collect logs through this module
  ansible.builtin.import_role:
    name: mixedfleet.kubeadm.support
"""

RETURN = r"""
collected:
  description: For each file or report, its name, and its packed content or why that is missing.
  returned: success
  type: list
  elements: dict
hostname:
  description: The computer's name.
  returned: success
  type: str
"""
