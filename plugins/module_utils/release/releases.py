"""The releases that are supported, and the default ones. What differs between releases is in differences.py."""

from __future__ import annotations

from . import differences
from .versions import Version

# The first release whose kubeadm reads the v1beta4 configuration format.
OLDEST = Version(1, 31, 0)
# The newest minor whose flags and formats were checked. A newer one gets a warning, not a refusal.
NEWEST_KNOWN = Version(1, 37, 0)
OLDEST_CONTAINERD = Version(1, 7, 0)
# containerd 2.4 is to drop the table that holds registry passwords.
NEWEST_KNOWN_CONTAINERD = Version(2, 3, 0)
# From each of its releases with long-term support to the next.
_CONTAINERD_LEAPS = (("1.7", "2.0"), ("1.7", "2.3"), ("2.0", "2.3"))
NEWEST_KNOWN_CRICTL = Version(1, 36, 0)

KUBEADM_API = "kubeadm.k8s.io/v1beta4"
DEFAULT_IMAGE_REPOSITORY = "registry.k8s.io"
# What a new host of either system gets.
DEFAULT_CONTAINERD = Version(2, 3, 4)
DEFAULT_RUNC = Version(1, 4, 3)
DEFAULT_CNI_PLUGINS = Version(1, 9, 1)
DEFAULT_CALICO = Version(3, 32, 1)
DEFAULT_FLANNEL = Version(0, 28, 9)
DEFAULT_FLANNEL_CNI = Version(1, 9, 1, "-flannel3")

# The releases of Windows Server that can be nodes.
SERVER_BUILDS = {17763: "2019", 20348: "2022", 26100: "2025"}
# Kubernetes no longer lists 2019, though its programs still run there.
OLDEST_SUPPORTED_BUILD = 20348


def unknown_release(kubernetes: Version, containerd: Version | None = None) -> list[str]:
    """The warnings for minors that are newer than any that was checked."""
    versions = (("Kubernetes", kubernetes, NEWEST_KNOWN), ("containerd", containerd, NEWEST_KNOWN_CONTAINERD))
    return [
        f"{name} {version.minor_line} is newer than this collection knows. Try one node first."
        for name, version, newest in versions
        if version and version.minors_ahead_of(newest) > 0
    ]


def kubelet_exits_on(flag: str, kubelet: Version) -> bool:
    return kubelet in differences.KUBELET_EXITS_ON.get(flag.partition("=")[0].replace("_", "-"), ())


def needed_containerd(kubelet: Version) -> Version:
    """The oldest containerd that this kubelet runs on."""
    return Version(2, 0, 0) if kubelet in differences.KUBELET_NEEDS_CONTAINERD_2 else OLDEST_CONTAINERD


def lowest_containerd(kubernetes: Version) -> Version:
    """The oldest containerd line that its project lists for this Kubernetes."""
    return Version(2, 2, 0) if kubernetes in differences.KUBELET_IS_LISTED_WITH_CONTAINERD_2_2 else OLDEST_CONTAINERD


def is_tested_containerd_upgrade(old: Version, new: Version) -> bool:
    """By the upgrade path in containerd's RELEASES.md."""
    return new.minors_ahead_of(old) in (0, 1) or (old.minor_line, new.minor_line) in _CONTAINERD_LEAPS
