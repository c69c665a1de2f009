"""The images of a Kubernetes release. Only its own kubeadm knows the tags of etcd, CoreDNS and pause."""

from __future__ import annotations

import subprocess
from collections.abc import Iterable
from pathlib import Path

from ...module_utils.names import CONTROL_PLANE_COMPONENTS
from ...module_utils.release.releases import DEFAULT_IMAGE_REPOSITORY
from ...module_utils.release.versions import Version

_COMPONENTS = (*CONTROL_PLANE_COMPONENTS, "kube-proxy")


def component_images(version: Version, repository: str) -> list[str]:
    return [f"{repository}/{name}:{version.tag}" for name in _COMPONENTS]


def listing_arguments(version: Version, repository: str) -> list[str]:
    elsewhere = [] if repository == DEFAULT_IMAGE_REPOSITORY else [f"--image-repository={repository}"]
    return ["config", "images", "list", f"--kubernetes-version={version.tag}", *elsewhere]


def listed_images(programs: Iterable[Path], version: Version, repository: str) -> list[str] | None:
    """Asks the first of these verified programs that this machine can run. None if it can run none."""
    for program in programs:
        command = [str(program), *listing_arguments(version, repository)]
        try:
            return subprocess.run(command, capture_output=True, text=True, timeout=60, check=True).stdout.split()
        except (OSError, subprocess.SubprocessError):
            continue
    return None
