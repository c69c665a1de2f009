"""The programs around Kubernetes, and the releases that they come from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ....module_utils.linux import paths
from ....module_utils.release.downloads import Download, Mirrors
from ....module_utils.release.versions import Version
from ..settings import LinuxSettings

# containerd's usual build is linked against this glibc, which RHEL 9 and older lack.
_CONTAINERD_GLIBC = (2, 35)


@dataclass(frozen=True)
class Release:
    name: str
    version: Version
    download: Download
    folder: Path


def releases(wanted: LinuxSettings, mirrors: Mirrors, architecture: str, glibc: tuple[int, ...]) -> list[Release]:
    system = f"linux-{architecture}"
    build = "containerd" if glibc >= _CONTAINERD_GLIBC else "containerd-static"
    containerd, cni, crictl = wanted.containerd_version, wanted.cni_version, wanted.crictl_version
    runc = mirrors.github("opencontainers/runc", wanted.runc_version, f"runc.{architecture}", None)
    archive = mirrors.github("containerd/containerd", containerd, f"{build}-{containerd}-{system}.tar.gz", ".sha256sum")
    plugins = mirrors.github("containernetworking/plugins", cni, f"cni-plugins-{system}-{cni.tag}.tgz", ".sha256")
    runc = replace(runc, checksum_url=runc.url.rpartition("/")[0] + "/runc.sha256sum")
    found = [
        Release("containerd", containerd, archive, paths.PROGRAMS),
        Release("runc", wanted.runc_version, runc, Path("/usr/local/sbin")),
        Release("cni", cni, plugins, paths.CNI_PROGRAMS),
    ]
    if crictl:
        tools = mirrors.github("kubernetes-sigs/cri-tools", crictl, f"crictl-{crictl.tag}-{system}.tar.gz", ".sha256")
        found.append(Release("crictl", crictl, tools, paths.PROGRAMS))
    return found
