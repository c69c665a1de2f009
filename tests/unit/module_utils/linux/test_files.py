from __future__ import annotations

from pathlib import Path

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import files


def test_mounts_are_found_by_their_path_deepest_first(tmp_path):
    points = ["kubelet", "kubelet/my\\040volume", "kubelet/my\\040volume/inner", "kubelet-other/x"]
    table = "".join(f"36 35 98:0 / {tmp_path}/{point} rw - ext4 /dev/a rw\n" for point in points)
    (tmp_path / "link").symlink_to(tmp_path / "kubelet")

    found = files.mounts_below(tmp_path / "link", table)

    assert [point.relative_to(tmp_path) for point in found] == [
        Path("kubelet/my volume/inner"),
        Path("kubelet/my volume"),
    ]


def test_deletion_follows_no_link(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/file").write_text("precious")
    (tmp_path / "pods").mkdir()
    (tmp_path / "pods/volume").symlink_to(tmp_path / "data")
    (tmp_path / "link").symlink_to(tmp_path / "data")

    files.remove(tmp_path / "pods")
    files.remove(tmp_path / "link")

    assert [path.name for path in tmp_path.rglob("*")] == ["data", "file"]
