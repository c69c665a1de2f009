"""Hyper-V isolation: what it takes of a host, of containerd and of the Node."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from ...module_utils import names
from ...module_utils.release import differences
from ...module_utils.release.versions import Version
from .facts import HostFacts
from .situation import Situation

FEATURE = "Hyper-V"
NODE_LABEL = {names.HYPERV_LABEL: "true"}
REMEDY = (
    "Turn on virtualization in its firmware, or on a virtual machine nested virtualization. "
    "Or set kube_windows_hyperv=false for this host."
)
_SECURE_KERNEL_RUNS = 2
_SERVER_2025 = 26100


def handlers(containerd: Version) -> dict[str, Any]:
    """Both are written whole, since a handler in the file may replace those that containerd has built in."""
    # As in containerd's own handlers. Without it, pods' variables can reach the shim's log.
    shared: dict[str, Any] = {"ScrubLogs": True}
    if containerd in differences.WINDOWS_SHIM_NEEDS_SANDBOX_PLATFORM:
        shared["SandboxPlatform"] = "windows/amd64"
    shim = {
        "runtime_type": "io.containerd.runhcs.v1",
        "container_annotations": ["io.microsoft.container.*"],
        "options": shared,
    }
    isolated = {
        "pod_annotations": ["io.microsoft.virtualmachine.*"],
        # The second makes a CPU limit a share of the pod's virtual machine, not of the host.
        "options": {"SandboxIsolation": 1, "ScaleCpuLimitsToSandbox": True, **shared},
    }
    runtimes = {names.PROCESS_HANDLER: shim, names.HYPERV_HANDLER: shim | isolated}
    return {"default_runtime_name": names.PROCESS_HANDLER, "runtimes": runtimes}


def is_unfinished(situation: Situation) -> bool:
    return situation.settings.kube_windows_hyperv and situation.facts.features.get(FEATURE) != "Installed"


def waits_for_a_drain(situation: Situation) -> bool:
    return situation.is_joined and is_unfinished(situation)


def for_join(situation: Situation) -> Situation:
    """A join never restarts a node, so it must not advertise what only a restart can finish."""
    if not waits_for_a_drain(situation):
        return situation
    return replace(situation, settings=replace(situation.settings, kube_windows_hyperv=False))


def problems(situation: Situation) -> Iterator[str]:
    if not is_unfinished(situation):
        return
    if lacking := _lacking(situation.facts):
        yield f"kube_windows_hyperv is true, but its processor offers no {' and no '.join(lacking)}. {REMEDY}"
    elif situation.is_joined and not situation.settings.kube_windows_allow_reboot:
        yield (
            "kube_windows_hyperv needs a restart, and kube_windows_allow_reboot is false. Allow the restart, or drain "
            f"the node and run Install-WindowsFeature {FEATURE} -Restart yourself."
        )


def runtime_problems(situation: Situation, containerd: Version) -> Iterator[str]:
    broken, system = differences.WINDOWS_SHIM_ISOLATES_ONLY_ON_SERVER_2025, situation.facts.system
    if situation.settings.kube_windows_hyperv and containerd in broken and system.build < _SERVER_2025:
        yield (
            f"kube_windows_hyperv is true, but containerd {containerd} starts no isolated pod on {system.caption}. "
            f"Set containerd_version to {broken.end} or newer."
        )


def _lacking(facts: HostFacts) -> list[str]:
    found = facts.virtualization
    # Virtualization-based security runs on the hypervisor, which then hides these from Windows.
    if found is None or found.security_status == _SECURE_KERNEL_RUNS:
        return []
    needs = {
        "hardware virtualization": found.extensions and found.enabled_in_firmware,
        "second-level address translation": found.address_translation,
    }
    return [name for name, is_met in needs.items() if not is_met]
