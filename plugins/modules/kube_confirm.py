#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: kube_confirm
short_description: Have the operator confirm, or stop
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Asks for C(yes) on the terminal, and fails on any other answer. With no terminal it fails at once, where
    M(ansible.builtin.pause) would go on. A job of AWX or ansible-runner counts as having none.
  - It asks nothing when the variable C(skip_confirmation) is true, or in check mode.
  - Use it with C(run_once), so that a refusal stops every host.
options:
  question:
    description: What is about to happen.
    type: str
    required: true
  also:
    description: The name of another variable that confirms when it is true.
    type: str
  asked_by:
    description: The name of the variable that asks for this question. C(skip_confirmation) then does not answer it.
    type: str
    version_added: 0.2.0
"""

EXAMPLES = r"""
- name: Confirm the reset
  mixedfleet.kubeadm.kube_confirm:
    question: This takes down the whole cluster.
    also: reset_confirmation
  run_once: true
"""

RETURN = r"""
msg:
  description: Why the run stops, and how to confirm without a terminal.
  returned: failure
  type: str
"""
