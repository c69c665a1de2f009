"""A host's snapshots are deleted only once another host has them whole."""

import random
import shutil
from types import SimpleNamespace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.etcd import backup_moves as moves

SNAPSHOT = "etcd-snapshot-20270104T091500Z"
FILES = {f"{SNAPSHOT}/snapshot.db": random.Random(1).randbytes(250), f"{SNAPSHOT}/kubernetes.tar.gz": b"keys"}


@pytest.fixture
def leaving(tmp_path, monkeypatch):
    monkeypatch.setattr(moves, "PIECE_BYTES", 100)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10_000, free=5_000))
    folder = tmp_path / "leaving"
    for name, content in {**FILES, "dpkg.status.0": b"theirs", ".etcd-snapshot.part/snapshot.db": b"half"}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def copy(source, target, pieces=slice(None)):
    listed = moves.stored_in(source)
    for piece in moves.missing_pieces(target, listed)[pieces]:
        moves.write_piece(target, **piece, piece=moves.read_piece(source / piece["path"], piece["offset"]))
    return listed


def move(source, target):
    listed = copy(source, target)
    moves.verify(target, listed)
    moves.delete(source, listed)


@pytest.mark.parametrize("killed_after", range(5))
def test_move_that_was_cut_short_is_finished_and_leaves_only_other_peoples_files(leaving, tmp_path, killed_after):
    target = moves.taken_over(tmp_path / "staying", "cp-1")
    copy(leaving, target, slice(killed_after))
    move(leaving, target)
    assert contents(target) == FILES
    assert [path.name for path in leaving.iterdir()] == ["dpkg.status.0"]
    assert {path.stat().st_mode & 0o077 for path in (target, *target.rglob("*"))} == {0}


def test_copy_with_a_hole_is_refused(leaving, tmp_path):
    listed = copy(leaving, tmp_path / "staying", slice(None, None, 2))
    with pytest.raises(Refusal, match="did not arrive whole"):
        moves.verify(tmp_path / "staying", listed)


def test_folder_that_both_hosts_mount_loses_nothing(leaving):
    target = moves.taken_over(leaving, "cp-1")
    move(leaving, target)
    assert contents(target) == FILES


def test_snapshots_that_a_host_took_over_move_on_with_it(leaving, tmp_path):
    move(leaving, moves.taken_over(tmp_path / "second", "cp-1"))
    move(tmp_path / "second", tmp_path / "third")
    assert contents(tmp_path / "third/etcd-snapshots-of-cp-1") == FILES
    assert list((tmp_path / "second").iterdir()) == []


def test_host_without_room_is_refused(leaving, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10_000, free=200))
    with pytest.raises(Refusal, match="Free some space"):
        moves.missing_pieces(tmp_path / "staying", moves.stored_in(leaving))
