#!/usr/bin/python
# GNU General Public License v3.0+ (see LICENSE or https://www.gnu.org/licenses/gpl-3.0.txt)
from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_snapshot
short_description: Take a verified snapshot of stacked etcd
version_added: 0.1.0
author: mixedfleet.kubeadm maintainers (@mixedfleet)
description:
  - Runs on a control-plane host, and needs no etcdctl. Each snapshot is a new folder that only root can read, with
    the database and a copy of C(/etc/kubernetes) and of the files elsewhere that the static pods read.
  - Where etcd is external, it takes none and says so.
options:
  folder:
    description: Where the snapshots are kept.
    type: path
    default: /var/backups
  keep:
    description: How many of the snapshots that this module took of this cluster are kept. Below 1, all are.
    type: int
    default: 5
"""

EXAMPLES = r"""
- name: Take a snapshot
  mixedfleet.kubeadm.etcd_snapshot:
    folder: /var/backups
  become: true
"""

RETURN = r"""
files:
  description: The paths of the database and of the archive; none with external etcd.
  returned: success
  type: list
  elements: str
healthy:
  description: Whether the member had a quorum and no alarm. If not, no older snapshot was deleted.
  returned: with stacked etcd
  type: bool
msg:
  description: Where the snapshot is, or why there is none.
  returned: success
  type: str
"""

from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.linux.etcd import backups
from ..module_utils.linux.etcd.client import Etcd
from ..module_utils.linux.etcd.snapshot import CONTENTS
from ..module_utils.linux.lock import locked
from ..module_utils.linux.module import reported, run_on_host
from ..module_utils.linux.shell import Shell


def main() -> None:
    arguments = {"folder": {"type": "path", "default": "/var/backups"}, "keep": {"type": "int", "default": 5}}
    module = AnsibleModule(arguments, supports_check_mode=True)

    def snapshot(shell: Shell) -> dict[str, Any]:
        etcd = Etcd.local()
        if not etcd:
            return reported([], files=[], msg="etcd is external: snapshots are yours to take, and none was taken.")
        parent, is_healthy = Path(module.params["folder"]), etcd.is_healthy()
        folder = backups.new_folder(parent)
        if not module.check_mode:
            with locked(shell):
                folder = backups.take(etcd, parent)
                backups.prune(folder, module.params["keep"] if is_healthy else 0)
        if not is_healthy:
            module.warn("etcd's member here is not healthy, so its data may be out of date. No snapshot is deleted.")
        saved, said = [str(folder / name) for name in CONTENTS], f"The snapshot of etcd is in {folder}."
        return reported([f"save etcd to {folder}"], files=saved, msg=said, healthy=is_healthy)

    run_on_host(module, snapshot)


if __name__ == "__main__":
    main()
