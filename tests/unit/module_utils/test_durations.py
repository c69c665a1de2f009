import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.durations import go_seconds


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("0", 0), ("0s", 0), ("1m30s", 90), ("1.5h", 5400), (".5s", 0.5), ("5.s", 5), ("300ms", 0.3), ("2\u00b5s", 2e-6)],
)
def test_a_duration_is_read_as_go_reads_it(text, seconds):
    assert go_seconds(text) == seconds


@pytest.mark.parametrize("text", ["", "5", "s", ".s", "1d", "5 m", "5M", "1.2.3s", "-1s"])
def test_other_text_is_no_duration(text):
    assert go_seconds(text) is None
