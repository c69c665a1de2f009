"""The variables of a support archive."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ...module_utils.settings import setting, text_list, whole_number
from ..reports.folder import ReportSettings

_MIB = 2**20
_MOST_MIB = 512


def _mebibytes(value: Any) -> int:
    if not 1 <= whole_number(value) <= _MOST_MIB:
        raise ValueError(f"is '{value}'. Write a number of MiB from 1 to {_MOST_MIB}.")
    return whole_number(value)


@dataclass(frozen=True)
class SupportSettings(ReportSettings):
    node: list[str] = setting(text_list, [])
    kube_logs_file_mib: int = setting(_mebibytes, 2)
    kube_logs_host_mib: int = setting(_mebibytes, 24)

    @property
    def limits(self) -> dict[str, int]:
        return {"file_bytes": self.kube_logs_file_mib * _MIB, "host_bytes": self.kube_logs_host_mib * _MIB}
