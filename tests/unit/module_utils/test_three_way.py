import random

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump, load
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.three_way import Merge, merge, same

DEFAULTS = {"apiServer": {}, "healthzPort": 10248, "conntrack": {"min": None}}


def flags(**values):
    return {"apiServer": {"extraArgs": [{"name": name, "value": value} for name, value in values.items()]}}


def after(there, *inventories):
    result = Merge(there)
    for sets in inventories:
        result = load(Merge, dump(merge(result.document, sets, result.record, DEFAULTS)))
    return result


def test_what_was_never_set_stays():
    there = {"maxPods": 50, "apiServer": {"certSANs": ["theirs"], **flags(theirs="1")["apiServer"]}}
    result = after(there, {"apiServer": {"certSANs": ["ours"], **flags(v="2")["apiServer"]}})
    assert result.document == {
        "maxPods": 50,
        "apiServer": {"certSANs": ["theirs", "ours"], **flags(theirs="1", v="2")["apiServer"]},
    }
    assert list(map(str, result.differences)) == ["apiServer.certSANs: add ours", "apiServer.extraArgs.v: unset -> 2"]


def test_dropped_setting_gives_way_to_what_it_first_replaced():
    there = {"maxPods": 50, **flags(v="1")}
    result = after(there, {"maxPods": 60, **flags(v="2")}, {"maxPods": 70, **flags(v="3")}, {})
    assert (result.document, result.record) == (there, [])
    assert list(map(str, result.differences)) == ["apiServer.extraArgs.v: 3 -> 1", "maxPods: 70 -> 50"]


def test_setting_that_was_changed_by_hand_is_put_right():
    first = after({}, {"maxPods": 60})
    again = merge({"maxPods": 5}, {"maxPods": 60}, first.record)
    assert (again.document, again.record) == ({"maxPods": 60}, first.record)


def test_setting_in_effect_without_a_record_goes_back_to_the_default():
    sets = {"healthzPort": 1, "maxPods": 60}
    assert after(DEFAULTS | sets, sets).differences == []
    assert after(DEFAULTS | sets, sets, {}).document == DEFAULTS


def test_flag_may_be_given_twice():
    twice = {"apiServer": {"extraArgs": [{"name": "issuer", "value": value} for value in "ab"]}}
    assert after(flags(issuer="a"), twice).document == twice
    assert after(flags(issuer="a"), twice, {}).document == flags(issuer="a")


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("90s", "1m30s", True),
        ("1m", "1s", False),
        (1, True, False),
        (None, False, False),
        ([{"name": "logs", "readOnly": False}], [{"name": "logs"}], True),
        ([{"name": "logs", "readOnly": True}], [{"name": "logs"}], False),
    ],
)
def test_values_are_the_same_however_kubeadm_writes_them(one, other, is_same):
    assert {same(*pair) for pair in ((one, other), (other, one))} == {is_same}


def inventory(chance):
    def some(items):
        return chance.sample(items, chance.randint(0, len(items)))

    parts = {
        "apiServer": {
            "extraArgs": [{"name": name, "value": chance.choice("12")} for name in sorted(some(["a", "b", "c"]))],
            "certSANs": sorted(some(["x", "y"])),
        },
        "healthzPort": chance.choice([1, 10248]),
        "conntrack": {"min": chance.choice([0, 5])},
        "evictionHard": dict.fromkeys(some(["memory.available", "nodefs.available"]), chance.choice(["1%", "2%"])),
        "tlsCipherSuites": some(["p", "q"]),
    }
    return {key: parts[key] for key in some(list(parts))}


def test_one_inventory_after_another_gives_what_the_second_alone_gives():
    for seed in range(500):
        chance = random.Random(seed)
        first, second = inventory(chance), inventory(chance)
        direct, changed = after(DEFAULTS, second), after(DEFAULTS, first, second)
        assert (changed.document, changed.record) == (direct.document, direct.record), seed
        assert after(DEFAULTS, first, second, second).differences == [], seed
