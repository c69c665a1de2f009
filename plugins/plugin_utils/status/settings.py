"""The variables of the status report."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...module_utils import settings
from ...module_utils.settings import setting
from ..reports.folder import ReportSettings


def _some_seconds(value: Any) -> int:
    if settings.seconds(value) < 1:
        raise ValueError(f"is '{value}', in which no host can answer. Write a longer time, such as 60s.")
    return settings.seconds(value)


@dataclass(frozen=True)
class StatusSettings(ReportSettings):
    kube_status_timeout: int = setting(_some_seconds, 60)
    kube_status_fail_on: str = setting(settings.choice("never", "critical", "warning"), "never")
    kube_windows_encryption_warning: bool = setting(settings.switch, True)
