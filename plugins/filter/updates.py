"""Filters over the results of ansible.windows.win_updates, for the role windows_updates."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..module_utils.records import dump, load
from ..plugin_utils.updates import findings
from ..plugin_utils.updates.results import Result
from ..plugin_utils.updates.rounds import Progress, after_round


def with_updates(host: Mapping[str, Any], search: Mapping[str, Any]) -> dict[str, Any]:
    return findings.with_updates(host, Result.from_task(search))


def update_round(result: Mapping[str, Any], progress: Mapping[str, Any], most_rounds: int) -> Any:
    return dump(after_round(load(Progress, progress), Result.from_task(result), int(most_rounds)))


def updater_is_busy(result: Mapping[str, Any]) -> bool:
    return Result.from_task(result).is_busy


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "with_updates": with_updates,
            "update_lines": findings.search_lines,
            "update_round": update_round,
            "updater_is_busy": updater_is_busy,
        }
