from __future__ import annotations

import base64
import hashlib
import io
import json

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.etcd.backups import surplus
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.etcd.client import (
    Member,
    removal_problem,
    write_snapshot,
)
from hypothesis import given, settings
from hypothesis import strategies as st


def stream(*blobs):
    return [json.dumps({"result": {"blob": base64.b64encode(blob).decode()}}).encode() for blob in blobs]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.binary(min_size=1, max_size=80), min_size=1, max_size=6))
def test_a_whole_snapshot_is_saved_with_its_hash_and_a_cut_one_is_refused(blobs):
    database, file = b"".join(blobs), io.BytesIO()
    lines = stream(*blobs, hashlib.sha256(database).digest())

    write_snapshot(lines, file)

    assert file.getvalue() == database + hashlib.sha256(database).digest()
    for broken in (lines[:-1], lines[1:], [], [*lines[:-1], b'{"error": {"message": "no leader"}}']):
        with pytest.raises(Refusal):
            write_snapshot(broken, io.BytesIO())


# One letter for each member: healthy, down or learner. Those in capitals leave.
@pytest.mark.parametrize(
    ("members", "reason"),
    [
        ("hhH", None),
        ("hhD", None),
        ("hH", None),
        ("hL", None),
        ("hhhDD", None),
        ("H", "last member"),
        ("Hl", "last member"),
        ("hHd", "1 of 2"),
        ("hD", "1 of 2"),
        ("hDD", "1 of 3"),
    ],
)
def test_a_member_leaves_only_with_a_quorum_before_and_after(members, reason):
    built = [Member(str(n), f"cp-{n}", "", letter in "lL", letter in "hH") for n, letter in enumerate(members)]

    problem = removal_problem(
        built, [member for member, letter in zip(built, members, strict=True) if letter.isupper()]
    )

    assert reason in problem if reason else problem is None


def test_only_our_own_oldest_snapshots_are_pruned():
    names = ["etcd-snapshot-20270102T000000Z", "etcd-snapshot-20270101T000000Z", "etcd-snapshot-mine", "dpkg.status.0"]

    assert surplus(names, 1) == ["etcd-snapshot-20270101T000000Z"]
    assert surplus(names, -1) == surplus(names, 0) == surplus(names, 2) == []
