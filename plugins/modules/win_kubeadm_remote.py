#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: win_kubeadm_remote
short_description: (Internal) The half of the win_kubeadm modules that runs on the host
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Carries out a list of steps under a lock, then reads the host. It decides nothing.
  - It is internal to the collection, and its request may change in any release. Use the other C(win_kubeadm) modules.
options:
  request:
    description: The steps and the query, as JSON in base64.
    type: str
    required: true
"""

EXAMPLES = r"""
- name: Read a host through this module
  mixedfleet.kubeadm.win_kubeadm_info:
"""

RETURN = r"""
facts:
  description: The host, after the steps.
  returned: success
  type: dict
outcome:
  description: How many steps were done, and the error of the one that failed.
  returned: when there were steps
  type: dict
"""
