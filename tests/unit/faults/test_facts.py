from __future__ import annotations

import hashlib
import tarfile

import pytest

from tests.faults import facts

NAME = "etcd-snapshot-20270104T091500Z"
KEYS = ("pki/ca.key", "pki/sa.key", "pki/etcd/ca.key", "pki/front-proxy-ca.key")


def snapshot(parent, name=NAME, keys=KEYS):
    folder = parent / name
    folder.mkdir(mode=0o700)
    (folder / "snapshot.db").write_bytes(b"data" + hashlib.sha256(b"data").digest())
    with tarfile.open(folder / "kubernetes.tar.gz", "w:gz") as archive:
        for key in keys:
            archive.addfile(tarfile.TarInfo(f"./{key}"))
    return folder


def cut(file):
    file.write_bytes(file.read_bytes()[:20])


def test_a_partial_snapshot_is_counted_but_is_not_the_newest(tmp_path):
    snapshot(tmp_path)
    (tmp_path / ".etcd-snapshot.part").mkdir()
    wanted = {"newest copy": NAME, "count of copy folders": 2, "damaged copy": None}
    assert facts.of_snapshots(tmp_path, "copy") == wanted


@pytest.mark.parametrize(
    "spoil",
    [
        lambda parent: cut(snapshot(parent) / "snapshot.db"),
        lambda parent: cut(snapshot(parent) / "kubernetes.tar.gz"),
        lambda parent: (snapshot(parent) / "snapshot.db").unlink(),
        lambda parent: snapshot(parent).chmod(0o755),
        lambda parent: snapshot(parent, keys=KEYS[1:]),
    ],
)
def test_a_snapshot_that_is_cut_short_open_or_without_a_key_is_found(tmp_path, spoil):
    spoil(tmp_path)
    assert facts.of_snapshots(tmp_path, "copy")["damaged copy"] == NAME
