"""The first release's modules whose examples work by themselves, less what the changelog has a step for."""

import json
from pathlib import Path

import pytest

from tools.plugins_page import ansible_doc

RELEASED = json.loads(Path(__file__).with_name("first_release.json").read_text())


@pytest.fixture(scope="module")
def public():
    return ansible_doc("module")


@pytest.mark.parametrize("name", RELEASED)
def test_released_module_keeps_its_arguments_and_return_values(public, name):
    assert set(RELEASED[name]["options"]) <= set(public[name]["doc"].get("options") or ())
    assert set(RELEASED[name]["returns"]) <= set(public[name]["return"] or ())
