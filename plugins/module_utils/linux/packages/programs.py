"""Finds kubeadm, the kubelet and kubectl, and how each was installed."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import Iterable, Mapping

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


def find_runtime(shell: Shell, names: Iterable[str], wanted: Mapping[str, Version]) -> dict[str, Program]:
    """The package databases are slow, and are asked only about a program that would have to be replaced."""
    found = {}
    for name in names:
        path = which(str(paths.CNI_PROGRAMS / witness(name)) if name == "cni" else name)
        if path:
            version = runtime_version(shell, path)
            found[name] = Program(path, version, *(_owner(shell, path) if wanted.get(name, version) != version else ()))
    return found


def witness(name: str) -> str:
    """The program that tells a release's version. Calico brings some CNI plugins of its own, but not this one."""
    return "bridge" if name == "cni" else name


def runtime_version(shell: Shell, path: object) -> Version | None:
    outcome = shell.attempt(path, "--version")
    printed = re.match(r".*? v?([0-9]+\.[0-9]+\.[0-9]+)", outcome.stdout or outcome.stderr)
    return Version.parse(printed[1]) if printed and outcome.ok else None


def _owner(shell: Shell, path: str) -> tuple[str, str]:
    # /bin is a link to /usr/bin, and package databases know only the latter.
    real = Path(path).parent.resolve() / Path(path).name
    owner = shell.attempt("dpkg-query", "--search", real)
    if owner.ok:
        return APT, owner.stdout.strip().splitlines()[-1].partition(":")[0]
    owner = shell.attempt("rpm", "--query", "--file", real, "--queryformat", "%{NAME}\n")
    return (DNF, owner.stdout.split()[0]) if owner.ok else (BINARY, "")
