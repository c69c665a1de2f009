"""Why a host must not be restarted."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

# BitLocker's key protectors that somebody has to type, and those that can unlock the drive with nobody there.
_TYPED = {"TpmPin", "TpmPinStartupKey", "Password"}
_UNATTENDED = {"Tpm", "TpmNetworkKey", "TpmStartupKey"}


def linux_obstacles(boot_id: str, controllers_boot_id: str, *, is_local: bool) -> Iterator[str]:
    """A container has its host's boot ID, so this also finds a controller that is a pod on the node."""
    if is_local or boot_id == controllers_boot_id:
        yield (
            "This playbook runs on it, so a restart would end the run with the node drained. "
            "Leave it out with --limit, and take it in a run from another machine."
        )


def windows_obstacles(volume: Mapping[str, Any] | None, *, is_allowed: bool) -> Iterator[str]:
    if not is_allowed:
        yield "kube_windows_allow_reboot is false. Run with -e kube_windows_allow_reboot=true, or leave the host out."
    protectors = set(volume["protectors"]) if volume and volume.get("protection") == "On" else set()
    if protectors & _TYPED and not protectors & _UNATTENDED:
        yield (
            "BitLocker would wait for a PIN or a password before Windows starts. "
            "Run Suspend-BitLocker -MountPoint C: -RebootCount 1 on it first."
        )
