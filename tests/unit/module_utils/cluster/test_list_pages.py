import json

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.list_pages import (
    read_page,
    without_managed_fields,
)
from hypothesis import given
from hypothesis import strategies as st

TRAPS = st.sampled_from(['"items":[', ',"managedFields":[{', '}]},"spec":{', "]", ", ", "\\", '"'])
TEXT = st.lists(TRAPS | st.text(max_size=3), max_size=4).map("".join)
MANAGED = st.lists(
    st.fixed_dictionaries({"manager": TEXT, "fieldsV1": st.just({"f:spec": {}})}), min_size=1, max_size=2
)
LAYOUTS = st.sampled_from([{"separators": (",", ":")}, {"separators": (",\n", ":")}, {}, {"indent": 2}])


@st.composite
def pods(draw):
    metadata = {"name": draw(TEXT), "annotations": draw(st.dictionaries(TEXT, TEXT, max_size=2))}
    metadata |= draw(st.fixed_dictionaries({}, optional={"managedFields": MANAGED}))
    metadata |= draw(st.fixed_dictionaries({}, optional={"later": TEXT}))
    return {"metadata": metadata, "spec": {"volumes": [{"items": [{"key": draw(TEXT)}]}]}}


def read(text):
    page, items = read_page(text), []
    while True:
        try:
            items.append(next(page))
        except StopIteration as end:
            return items, end.value


def lean(pod):
    return {**pod, "metadata": {key: value for key, value in pod["metadata"].items() if key != "managedFields"}}


@given(st.lists(pods(), max_size=3), LAYOUTS, st.booleans())
def test_page_reads_as_json_does(items, layout, items_first):
    text = json.dumps({"metadata": {"continue": "next"}, "items": items}, sort_keys=items_first, **layout)
    assert read(text) == (items, "next")


@given(st.lists(pods(), max_size=3), LAYOUTS)
def test_trimming_loses_nothing_but_managed_fields(items, layout):
    found = read(without_managed_fields(json.dumps({"metadata": {}, "items": items}, **layout)))[0]
    assert list(map(lean, found)) == list(map(lean, items))


def test_managed_fields_go_from_the_api_servers_layout():
    text = '{"metadata":{"name":"a","managedFields":[{"fieldsV1":{"f:spec":{}}}]},"spec":{}}'
    assert without_managed_fields(text) == '{"metadata":{"name":"a"},"spec":{}}'


def test_list_without_items_is_empty():
    assert read('{"metadata":{},"items":null}') == ([], "")


@pytest.mark.parametrize("text", ['{"metadata":{},"items":[{"a":1},', '{"metadata":{},"items":[{"a":1}]'])
def test_page_that_is_cut_short_is_an_error(text):
    with pytest.raises(json.JSONDecodeError):
        read(text)
