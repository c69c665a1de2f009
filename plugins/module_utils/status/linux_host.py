"""Reads what only the status report needs of a Linux host."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Dict, List, Optional

from ..linux import boot, files, paths
from ..linux.survey import certificates_in, certificates_in_kubeconfig
from ..node.disks import Disk, disk_of

_DATA_FOLDERS = (Path("/"), paths.KUBELET, paths.CONTAINERD_DATA, paths.ETCD_DATA)
# kubespray keeps them in ssl.
_CERTIFICATE_FOLDERS = ("pki", "ssl")
_KUBECONFIGS = ("admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf")


@dataclass(frozen=True)
class LinuxExtras:
    os_name: str = ""
    kernel: str = ""
    disk: Optional[Disk] = None
    pending_reboot: List[str] = field(default_factory=list)
    # PEM by name. No key is in it.
    certificates: Dict[str, str] = field(default_factory=dict)


def read_extras(is_control_plane: bool) -> LinuxExtras:
    name = re.search(r'^PRETTY_NAME="?([^"\n]*)', files.read(Path("/etc/os-release")) or "", re.MULTILINE)
    return LinuxExtras(
        os_name=name[1] if name else "Linux",
        kernel=os.uname().release,
        disk=_fullest_disk(),
        pending_reboot=boot.signs(),
        certificates=control_plane_certificates(paths.KUBERNETES) if is_control_plane else {},
    )


def _fullest_disk() -> Disk | None:
    disks = [disk for disk in map(disk_of, filter(Path.exists, _DATA_FOLDERS)) if disk.total_bytes]
    return min(disks, key=lambda disk: round(disk.free_share, 3), default=None)


def control_plane_certificates(folder: Path) -> dict[str, str]:
    found = {
        str(path.relative_to(folder / name)): certificates_in(files.read(path))
        for name in _CERTIFICATE_FOLDERS
        for pattern in ("*.crt", "etcd/*.crt")
        for path in sorted((folder / name).glob(pattern))
    }
    found.update(
        {name: certificates_in_kubeconfig(files.read(folder / name), "client-certificate") for name in _KUBECONFIGS}
    )
    return {name: pem for name, pem in found.items() if pem}
