#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_snapshot_move
short_description: (Internal) One step of moving etcd snapshots off a host that leaves
version_added: 0.2.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - The role C(removal) uses it. The steps V(list), V(read) and V(delete) run on the host that leaves, and V(expect),
    V(write) and V(verify) on one that stays.
options:
  step:
    description: What to do. V(expect) changes nothing, and fails if the disk has no room.
    type: str
    required: true
    choices: [list, expect, read, write, verify, delete]
  folder:
    description: Where snapshots are kept.
    type: path
    required: true
  host:
    description: The name of the host that leaves, after which the other names its folder.
    type: str
    required: true
  files:
    description: What V(list) returned.
    type: list
    elements: dict
    default: []
  piece:
    description: One of the pieces that V(expect) returned.
    type: dict
  content:
    description: What V(read) returned.
    type: str
"""

EXAMPLES = r"""
- name: List the snapshots
  mixedfleet.kubeadm.etcd_snapshot_move:
    step: list
    folder: /var/backups
    host: "{{ inventory_hostname }}"
  become: true
"""

RETURN = r"""
files:
  description: Each file's path below O(folder), its size and its SHA-256.
  returned: when O(step=list)
  type: list
  elements: dict
pieces:
  description: The path and offset of each piece that has yet to arrive.
  returned: when O(step=expect)
  type: list
  elements: dict
folder:
  description: Where the files go.
  returned: when O(step=expect)
  type: str
content:
  description: The piece, compressed and in base64. It is secret, so the task needs C(no_log).
  returned: when O(step=read)
  type: str
"""

import base64
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.linux.etcd import backup_moves
from ..module_utils.linux.module import reported, run_on_host
from ..module_utils.linux.shell import Shell
from ..module_utils.records import dump, load


def main() -> None:
    arguments = {
        "step": {"type": "str", "required": True, "choices": ["list", "expect", "read", "write", "verify", "delete"]},
        "folder": {"type": "path", "required": True},
        "host": {"type": "str", "required": True},
        "files": {"type": "list", "elements": "dict", "default": []},
        "piece": {"type": "dict"},
        "content": {"type": "str", "no_log": True},
    }
    needs = [("step", "read", ["piece"]), ("step", "write", ["piece", "content"])]
    module = AnsibleModule(arguments, required_if=needs, supports_check_mode=True)
    step, piece, folder = module.params["step"], module.params["piece"], Path(module.params["folder"])
    target = backup_moves.taken_over(folder, module.params["host"])
    listed = [load(backup_moves.Stored, item) for item in module.params["files"]]

    def move(shell: Shell) -> dict[str, Any]:
        if step == "list":
            return reported([], files=dump(backup_moves.stored_in(folder)))
        if step == "expect":
            return reported([], pieces=backup_moves.missing_pieces(target, listed), folder=str(target))
        if step == "read":
            content = backup_moves.read_piece(folder / piece["path"], piece["offset"])
            return reported([], content=base64.b64encode(content).decode())
        if step == "write":
            if not module.check_mode:
                content = base64.b64decode(module.params["content"])
                backup_moves.write_piece(target, piece["path"], piece["offset"], content)
            return reported([f"write {target / piece['path']} from byte {piece['offset']}"])
        if step == "verify":
            arrived = [] if module.check_mode else backup_moves.verify(target, listed)
            return reported([f"keep {path}" for path in arrived])
        gone = backup_moves.remains(folder, listed)
        if not module.check_mode:
            backup_moves.delete(folder, listed)
        return reported([f"delete {path}" for path in gone])

    run_on_host(module, move)


if __name__ == "__main__":
    main()
