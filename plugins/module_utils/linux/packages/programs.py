"""Finds kubeadm, the kubelet and kubectl, and how each was installed."""

from __future__ import annotations

import os
import re
from pathlib import Path

from ...release.versions import Version
from .. import paths
from ..facts import APT, BINARY, DNF, Program
from ..shell import Shell, which

_VERSION_ARGUMENTS = {"kubeadm": ("version", "--output=short"), "kubectl": ("version", "--client")}
NAMES = ("kubeadm", "kubelet", "kubectl")


def release_folder(version: Version) -> Path:
    return paths.RELEASES / version.tag


def version_of(shell: Shell, name: str, path: object) -> Version | None:
    output = shell.attempt(path, *_VERSION_ARGUMENTS.get(name, ("--version",))).stdout
    match = re.search(r"(?<![\w./])v?[0-9]+\.[0-9]+\.[0-9]+\S*", output)
    return Version.parse_or_none(match[0]) if match else None


def find_programs(shell: Shell) -> dict[str, Program]:
    """The kubelet is the one that its service starts, and the others are looked for beside it first."""
    started = re.search(r"path=(\S*/kubelet) ", shell.unit("kubelet", "ExecStart")["ExecStart"])
    found = {}
    for name in NAMES:
        path = (started and which(os.path.join(os.path.dirname(started[1]), name))) or which(name)
        if path:
            found[name] = Program(path, version_of(shell, name, path), *_owner(shell, path))
    return found


def find_containerd(shell: Shell) -> Program | None:
    path = which("containerd")
    printed = re.search(r" v?([0-9]+\.[0-9]+\.[0-9]+)", shell.attempt("containerd", "--version").stdout)
    return Program(path, Version.parse(printed[1]) if printed else None) if path else None


def _owner(shell: Shell, path: str) -> tuple[str, str]:
    # /bin is a link to /usr/bin, and package databases know only the latter.
    real = Path(path).parent.resolve() / Path(path).name
    owner = shell.attempt("dpkg-query", "--search", real)
    if owner.ok:
        return APT, owner.stdout.strip().splitlines()[-1].partition(":")[0]
    owner = shell.attempt("rpm", "--query", "--file", real, "--queryformat", "%{NAME}\n")
    return (DNF, owner.stdout.split()[0]) if owner.ok else (BINARY, "")
