"""Swap, on which a kubelet does not start unless its failSwapOn is false."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ....module_utils.linux import paths
from ...executor.steps import Step
from ...fleet.host import DRAIN, LIVE
from ...kubelet import flags
from .. import steps, wanted
from ..difference import Difference
from ..kubelet.wanted import Kubelet
from ..situation import Situation


def for_a_build(situation: Situation) -> list[Step]:
    has_swap = situation.facts.swap_is_on or situation.facts.swap_in_fstab
    return steps.named("turn swap off", *_turn_off(situation)) if has_swap and _will_refuse(situation) else []


def is_ours(situation: Situation) -> bool:
    """Whether we built the host."""
    return str(wanted.SYSCTLS_FILE) in situation.state.placed


def differences(situation: Situation) -> Iterator[Difference]:
    if is_ours(situation) and (turning_off := for_a_build(situation)):
        # What the pods have in it must fit into memory.
        yield Difference("turn swap off", DRAIN if situation.facts.swap_is_on else LIVE, turning_off)
    elif situation.state.masked_swap and not _will_refuse(situation):
        kubelet = Kubelet(situation)
        # A kubelet that allowed it all along has had no swap since its build, and keeps it that way.
        if flags.in_effect(kubelet.present or {}, kubelet.present_flags)["failSwapOn"] and not _has_own_flag(situation):
            yield Difference("turn swap on again", DRAIN, _turn_on())


def rolling_back(situation: Situation, notes: Mapping[str, Any]) -> list[Step]:
    """`notes` are the state's fields from before the turn."""
    if "masked_swap" not in notes:
        return []
    return _turn_off(situation) if notes["masked_swap"] else _turn_on() * situation.state.masked_swap


def _will_refuse(situation: Situation) -> bool:
    kubelet = Kubelet(situation)
    return bool(flags.in_effect(kubelet.configuration, kubelet.flags)["failSwapOn"]) and not _has_own_flag(situation)


def _has_own_flag(situation: Situation) -> bool:
    places = situation.facts.kubelet_flags
    return any("--fail-swap-on" in found for place, found in places.items() if place != str(paths.KUBELET_FLAGS))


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
