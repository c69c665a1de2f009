"""The programs around Kubernetes, and the releases that they come from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path

from ....module_utils.linux import paths
from ....module_utils.release.downloads import Download, Mirrors
from ....module_utils.release.releases import DEFAULT_CNI_PLUGINS, DEFAULT_CONTAINERD, DEFAULT_RUNC
from ....module_utils.release.versions import Version
from ..settings import LinuxSettings

# containerd's usual build is linked against this glibc, which RHEL 9 and older lack.
_CONTAINERD_GLIBC = (2, 35)


@dataclass(frozen=True)
class Package:
    # What a host gets that has none.
    default: Version | None
    folder: Path
    # All that any of its releases holds.
    programs: tuple[str, ...]


_SHIMS = ("containerd-shim", "containerd-shim-runc-v1", "containerd-shim-runc-v2")
_CNI_PLUGINS = (
    *("bandwidth", "bridge", "dhcp", "dummy", "firewall", "host-device", "host-local", "ipvlan", "loopback"),
    *("macvlan", "portmap", "ptp", "sbr", "static", "tap", "tuning", "vlan", "vrf"),
)
# The variable for each is its name with _version.
PACKAGES = {
    "containerd": Package(DEFAULT_CONTAINERD, paths.PROGRAMS, ("containerd", *_SHIMS, "containerd-stress", "ctr")),
    "runc": Package(DEFAULT_RUNC, Path("/usr/local/sbin"), ("runc",)),
    "cni": Package(DEFAULT_CNI_PLUGINS, paths.CNI_PROGRAMS, _CNI_PLUGINS),
    "crictl": Package(None, paths.PROGRAMS, ("crictl",)),
}


@dataclass(frozen=True)
class Release:
    name: str
    version: Version
    download: Download


def chosen(wanted: LinuxSettings) -> dict[str, Version]:
    """The versions that the inventory sets."""
    return {name: version for name in PACKAGES if (version := getattr(wanted, f"{name}_version"))}


def releases(wanted: LinuxSettings, mirrors: Mirrors, architecture: str, glibc: tuple[int, ...]) -> list[Release]:
    """What a bare host downloads."""
    versions = {name: package.default for name, package in PACKAGES.items()} | chosen(wanted)
    return [release(name, version, mirrors, architecture, glibc) for name, version in versions.items() if version]


def release(name: str, version: Version, mirrors: Mirrors, architecture: str, glibc: tuple[int, ...]) -> Release:
    system = f"linux-{architecture}"
    build = "containerd" if glibc >= _CONTAINERD_GLIBC else "containerd-static"
    repository, file, checksum_suffix = {
        "containerd": ("containerd/containerd", f"{build}-{version}-{system}.tar.gz", ".sha256sum"),
        "runc": ("opencontainers/runc", f"runc.{architecture}", None),
        "cni": ("containernetworking/plugins", f"cni-plugins-{system}-{version.tag}.tgz", ".sha256"),
        "crictl": ("kubernetes-sigs/cri-tools", f"crictl-{version.tag}-{system}.tar.gz", ".sha256"),
    }[name]
    download = mirrors.github(repository, version, file, checksum_suffix)
    if name == "runc":
        download = replace(download, checksum_url=download.url.rpartition("/")[0] + "/runc.sha256sum")
    return Release(name, version, download)
