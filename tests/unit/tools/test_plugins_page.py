from __future__ import annotations

import re

import pytest

from tools import plugins_page
from tools.environment import REPOSITORY


@pytest.fixture(scope="module")
def page():
    return plugins_page.current_page()


def test_page_is_current(page):
    assert plugins_page.PAGE.read_text() == page, "Run `make docs`."


def test_it_shows_what_users_may_call_and_nothing_else(page):
    shown = set(re.findall(r"^### (\w+)$", page, re.MULTILINE))
    assert shown == {name for kind in plugins_page.KINDS for name in plugins_page.PUBLIC[kind]}
    assert {"kube_skew_check", "win_kubeadm_join"} <= shown
    assert "| `control_plane` | `snapshot` |" in page


@pytest.mark.parametrize("part", ["EXAMPLES", "RETURN"])
def test_every_module_has(part):
    modules = list(REPOSITORY.glob("plugins/modules/*.py"))
    assert [path.name for path in modules if f'\n{part} = r"""\n' not in path.read_text()] == []
