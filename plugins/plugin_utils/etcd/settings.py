"""The argument of restore-etcd.yml."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils import settings
from ...module_utils.linux.etcd.backups import LATEST, NAME
from ...module_utils.settings import setting


def _snapshot(value: Any) -> str:
    """A relative path can only be on the controller."""
    text = settings.text(value)
    return text if text == LATEST or NAME.fullmatch(text) else str(Path(text).expanduser().absolute())


@dataclass(frozen=True)
class RestoreSettings:
    etcd_snapshot: str | None = setting(_snapshot, None)
