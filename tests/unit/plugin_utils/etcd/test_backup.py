import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.etcd.backup import Member, taker

WELL, CUT_OFF, FULL = Member(healthy=True), Member(), Member("its disk is full")


def test_the_first_host_that_can_takes_the_snapshot():
    name, reasons = taker({"cp-1": FULL, "cp-2": CUT_OFF, "cp-3": WELL, "cp-4": WELL})

    assert (name, len(reasons)) == ("cp-3", 2)


def test_a_member_that_is_cut_off_is_taken_only_if_it_alone_is_asked():
    with pytest.raises(Refusal, match="--limit cp-2"):
        taker({"cp-1": FULL, "cp-2": CUT_OFF})
    assert taker({"cp-2": CUT_OFF}) == ("cp-2", [])
