import copy
import datetime
import tomllib

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.merging import merged
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.toml import to_toml
from hypothesis import example, given
from hypothesis import strategies as st

texts = st.text("a.Z-_ \\\"'\n\r\t#=[]\x00\x1f\x7f\u00e9\u2028\U0001f600", max_size=5)
scalars = texts | st.booleans() | st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False, allow_infinity=False)
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=6)


@given(st.dictionaries(texts, values, max_size=4))
@example({"plugins": {"io.containerd.cri.v1.runtime": {"cni": {"bin_dirs": [r"C:\opt\cni\bin"]}, "after": 1}}})
@example({"empty": {}, "tables": [{"a": {"b": []}}], "": {"": ""}})
def test_any_document_reads_back_the_same(document):
    assert tomllib.loads(to_toml(document)) == document


@pytest.mark.parametrize("value", [None, float("nan"), datetime.date(2026, 1, 1)], ids=str)
def test_value_that_cannot_be_written_is_refused(value):
    with pytest.raises(ValueError, match="leave it out"):
        to_toml({"a": {"b": [value]}})


def test_extra_settings_merge_by_key_replace_lists_and_leave_ours_untouched():
    ours = {"a": {"kept": 1, "list": [1]}, "b": {"c": 1}}
    before = copy.deepcopy(ours)
    assert merged(ours, {"a": {"list": [2]}, "b": 3}) == {"a": {"kept": 1, "list": [2]}, "b": 3}
    assert ours == before
