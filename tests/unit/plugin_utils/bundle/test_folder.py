from unittest.mock import Mock

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.bundle import folder as bundle


def test_archive_is_read_once_until_it_changes(tmp_path, monkeypatch):
    archive = tmp_path / "images/windows/core.tar"
    archive.parent.mkdir(parents=True)
    archive.write_text("layers")
    monkeypatch.setattr(bundle, "file_digest", Mock(wraps=bundle.file_digest))
    found = bundle.Bundle(str(tmp_path), "1.34.3", {})

    found.image_archives("windows")
    [file] = found.image_archives("windows")
    file.verify()
    assert bundle.file_digest.call_count == 1

    archive.write_text("other layers")
    with pytest.raises(Refusal, match="wrong checksum"):
        file.verify()
