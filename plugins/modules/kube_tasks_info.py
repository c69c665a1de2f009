#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_tasks_info
short_description: (Internal) Check the file that C(kube_tasks) names
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Runs on the controller, and fails unless the file is a list of tasks that leaves every host in the play.
"""

EXAMPLES = r"""
- name: Check the task file
  mixedfleet.kubeadm.kube_tasks_info:
  register: user_tasks_file
"""

RETURN = r"""
path:
  description: The file's absolute path.
  returned: success
  type: str
digest:
  description: The SHA-256 of its content.
  returned: success
  type: str
"""
