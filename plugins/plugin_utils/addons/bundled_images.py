"""The add-ons' new images, for Linux hosts that have no registry."""

from __future__ import annotations

from collections.abc import Iterator

from ..fleet.host import LIVE
from ..linux.difference import Difference
from ..linux.plans import fetch
from ..linux.situation import Situation
from .images import IMAGES


def differences(situation: Situation) -> Iterator[Difference]:
    planned = situation.cluster.planned
    if any(planned[name].differences for name in IMAGES if name in planned) and (
        imports := list(fetch.import_images(situation))
    ):
        yield Difference("import the bundle's images, for the add-ons", LIVE, imports)
