#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_host
short_description: (Internal) Do one part of a backup or a restore of etcd on a Linux host
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - It is internal to the collection. It plans on the controller, and has the steps carried out by the host's executor.
  - A snapshot travels in pieces that no output shows.
options:
  job:
    description: What to do. V(member), V(look) and V(try) only read.
    type: str
    required: true
    choices: [member, fetch, look, try, begin, prepare, stop, start, read_files, give_files, finish]
  decision:
    description: From V(try) on, what M(mixedfleet.kubeadm.etcd_plan) has decided.
    type: dict
  pieces:
    description: For V(give_files), the C(pieces) that V(read_files) returned. That task needs C(no_log).
    type: dict
  folder:
    description: For V(fetch), the snapshot on the host. It is copied to C(etcd_backup_fetch_dir).
    type: str
  keep:
    description: For V(fetch), how many copies of this cluster are kept there. Below 1, all are.
    type: int
    default: 0
notes:
  - The task needs root.
"""

EXAMPLES = r"""
- name: Ask whether this host can take a snapshot
  mixedfleet.kubeadm.etcd_host:
    job: member
  become: true
"""

RETURN = r"""
changes:
  description: What was done.
  returned: always
  type: list
  elements: str
"""
