"""What the oracle asks of a pair, on the fleet in memory."""

import json

from tests.oracle.differences import differences
from tests.oracle.pairs import draw
from tests.oracle.settings import SETTINGS, write_files
from tests.unit.oracle.fleet import ModelFleet


def seeded_pair(network, seed, changing=1.0):
    return draw(seed, [setting for setting in SETTINGS if setting.network in (None, network)], changing)


class Oracle:
    def __init__(self, folder):
        write_files(folder)
        self._folder, self._built = folder, {}

    def built(self, network, inventory):
        key = network, json.dumps(inventory, sort_keys=True)
        if key not in self._built:
            self._built[key] = ModelFleet(network, self._folder).build(inventory)
        return self._built[key].copy()

    def problems(self, fleet, inventory):
        """Of a fleet that the inventory has been applied to."""
        found = differences(fleet.reading(), self.built(fleet.network, inventory).reading())
        return found + [f"a second plan has {line}" for line in fleet.plan(inventory).lines]

    def changed(self, network, pair, kill_at=None):
        fleet = self.built(network, pair.a)
        if kill_at is not None:
            fleet.apply(pair.b, kill_at)
        fleet.apply(pair.b)
        return fleet
