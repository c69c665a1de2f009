import pytest

from plugins.module_utils.errors import Refusal
from plugins.plugin_utils.reports.folder import check_folder


def test_report_folder_below_a_file_is_refused(tmp_path):
    (tmp_path / "file").touch()
    check_folder(tmp_path / "not/yet")
    with pytest.raises(Refusal, match="file is no folder"):
        check_folder(tmp_path / "file/reports")
    assert [path.name for path in tmp_path.iterdir()] == ["file"]
