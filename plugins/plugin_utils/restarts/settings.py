"""The variables that steer a restart of a host."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils.settings import seconds, setting, switch


@dataclass(frozen=True)
class RestartSettings:
    kube_reboot_only_if_needed: bool = setting(switch, False)
    kube_linux_reboot_timeout: int = setting(seconds, 1800)
