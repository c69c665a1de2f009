"""Swap, on which a kubelet does not start unless its failSwapOn is false."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ...executor.steps import Step
from ...fleet.host import DRAIN, LIVE
from .. import steps, wanted
from ..difference import Difference
from ..kubelet.wanted import Kubelet
from ..situation import Situation


def for_a_build(situation: Situation) -> list[Step]:
    facts, is_refused = situation.facts, _is_refused(situation.site.kubelet_configuration)
    has_swap = facts.swap_is_on or facts.swap_in_fstab
    return steps.named("turn swap off", *_turn_off(situation)) if is_refused and has_swap else []


def differences(situation: Situation) -> Iterator[Difference]:
    """Only on a host that we built."""
    kubelet, turning_off = Kubelet(situation), for_a_build(situation)
    is_allowed = situation.state.masked_swap and not _is_refused(situation.site.kubelet_configuration)
    if turning_off and str(wanted.SYSCTLS_FILE) in situation.state.placed and _is_refused(kubelet.configuration):
        # What the pods have in it must fit into memory.
        yield Difference("turn swap off", DRAIN if situation.facts.swap_is_on else LIVE, turning_off)
    elif is_allowed and not _is_refused(kubelet.configuration):
        yield Difference("turn swap on again", DRAIN if _is_refused(kubelet.present or {}) else LIVE, _turn_on())


def rolling_back(situation: Situation, notes: Mapping[str, Any]) -> list[Step]:
    """`notes` are the state's fields from before the turn."""
    if "masked_swap" not in notes:
        return []
    return _turn_off(situation) if notes["masked_swap"] else _turn_on() * situation.state.masked_swap


def _is_refused(configuration: Mapping[str, Any]) -> bool:
    return bool(configuration.get("failSwapOn", True))


def _turn_off(situation: Situation) -> list[Step]:
    return [
        # zram and partitions that systemd finds by itself are in no fstab.
        steps.note(masked_swap=situation.state.masked_swap or situation.unit("swap.target").load != "masked"),
        steps.run("systemctl", "mask", "swap.target"),
        *[steps.run("swapoff", "--all")] * situation.facts.swap_is_on,
        steps.step("system.swap_at_boot", is_on=False),
    ]


def _turn_on() -> list[Step]:
    return [
        steps.step("system.swap_at_boot", is_on=True),
        steps.run("systemctl", "unmask", "swap.target"),
        steps.tolerated(steps.run("swapon", "--all")),
        steps.note(masked_swap=False),
    ]
