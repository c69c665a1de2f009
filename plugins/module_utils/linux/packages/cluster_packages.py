"""Finds the packages of Kubernetes and of the container runtime, whatever their makers have called them."""

from __future__ import annotations

import re
from pathlib import Path

from .. import paths
from ..shell import Shell

# These are kept out even where they are not installed, since a dependency could put one beside a plain binary.
USUAL_NAMES = (
    *("kubeadm", "kubectl", "kubelet", "kubernetes-cni", "cri-tools", "containernetworking-plugins"),
    *("containerd", "containerd.io", "cri-o", "runc"),
)
_PROGRAMS = (
    *("kubeadm", "kubectl", "kubelet", "crictl", "etcd", "containerd", "containerd-shim-runc-v2", "ctr"),
    *("runc", "crun", "runsc", "kata-runtime", "crio", "conmon", "cri-dockerd", "dockerd"),
)
_UNITS = ("kubelet", "containerd", "crio")
_CNI_FOLDERS = (paths.CNI_PROGRAMS, Path("/usr/lib/cni"), Path("/usr/libexec/cni"))


def cluster_programs(shell: Shell) -> list[str]:
    """Every copy, under each path by which a package database may know it."""
    started = (re.findall(r"path=(\S+) ", shell.unit(name, "ExecStart")["ExecStart"]) for name in _UNITS)
    found = [
        *(Path(folder, name) for folder in paths.PROGRAM_FOLDERS for name in _PROGRAMS),
        # A unit may start its program through a shell.
        *(Path(path) for each in started for path in each if Path(path).name.startswith(_PROGRAMS)),
        *(path for folder in _CNI_FOLDERS for path in folder.glob("*")),
    ]
    return sorted({str(each) for path in found if path.is_file() for each in (path, path.resolve())})
