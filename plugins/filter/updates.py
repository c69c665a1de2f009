"""Filters over the results of a search for updates, for the roles windows_updates and linux_updates."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from ..module_utils.linux.packages.updater import Offer
from ..module_utils.records import dump, load
from ..plugin_utils.updates import findings, packages
from ..plugin_utils.updates.results import Result
from ..plugin_utils.updates.rounds import Progress, after_round


def with_updates(host: Mapping[str, Any], search: Mapping[str, Any]) -> dict[str, Any]:
    return findings.with_updates(host, Result.from_task(search))


def with_packages(host: Mapping[str, Any], search: Mapping[str, Any], restart_signs: Sequence[str]) -> dict[str, Any]:
    return packages.with_offer(host, load(Offer, search["offer"]), search["rejected"], restart_signs)


def update_round(result: Mapping[str, Any], progress: Mapping[str, Any], most_rounds: int) -> Any:
    return dump(after_round(load(Progress, progress), Result.from_task(result), int(most_rounds)))


def updater_is_busy(result: Mapping[str, Any]) -> bool:
    return Result.from_task(result).is_busy


class FilterModule:
    def filters(self) -> dict[str, Callable[..., Any]]:
        return {
            "with_updates": with_updates,
            "with_packages": with_packages,
            "update_lines": findings.search_lines,
            "update_round": update_round,
            "updater_is_busy": updater_is_busy,
        }
