import gc
import weakref
from types import SimpleNamespace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.module import run_module


class Cycle:
    def __init__(self):
        self.itself = self


@pytest.fixture(autouse=True)
def collector_as_it_was():
    thresholds = gc.get_threshold()
    yield
    gc.set_threshold(*thresholds)
    gc.enable()


def test_garbage_of_a_long_wait_is_collected_while_it_lasts():
    def wait(module):
        gc.collect()
        first = weakref.ref(Cycle())
        for _look in range(1_100_000):
            Cycle()
        return {"is_collected": first() is None}

    result = {}
    run_module(SimpleNamespace(exit_json=result.update), wait)
    assert result == {"is_collected": True}
