"""A canary for each change that differs from node to node, such as an update for one build of Windows."""

from __future__ import annotations

from typing import Iterable, Sequence

from .state import Target
from .waves import Wave


def with_canaries(waves: Sequence[Wave], targets: Iterable[Target], passed: Iterable[Target] = ()) -> list[Wave]:
    """The first node to get a novelty goes alone, before the rest of its wave. No wave grows."""
    novelties = {target.node: target.novelties for target in targets}
    tried = {novelty for target in passed for novelty in target.novelties}
    result = []
    for wave in waves:
        rest = []
        for node in wave.nodes:
            if tried.issuperset(novelties[node]):
                rest.append(node)
            else:
                tried.update(novelties[node])
                result.append(Wave(wave.pool, (node,), canary=True))
        if rest:
            result.append(Wave(wave.pool, tuple(rest), wave.canary and len(rest) == len(wave.nodes)))
    return result
