from __future__ import annotations

import re

import pytest

from tools import plugins_page
from tools.environment import REPOSITORY
from tools.markup import INTERNAL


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


@pytest.mark.parametrize(
    ("kind", "files"),
    [
        ("module", "plugins/modules/*.py"),
        ("filter", "plugins/filter/*.yml"),
        ("role", "roles/*/meta/argument_specs.yml"),
    ],
)
def test_all_else_is_marked_as_internal_for_ansible_doc(kind, files):
    marked = {}
    for path in REPOSITORY.glob(files):
        name = path.parts[-3] if kind == "role" else path.stem
        entry_point = plugins_page.PUBLIC_ENTRY_POINTS.get(name, "")
        summary = re.search(rf"{entry_point}:?\s+short_description: (.*)", path.read_text())[1]
        marked[name] = summary.startswith(INTERNAL)
    assert marked
    assert {name for name, is_marked in marked.items() if not is_marked} == set(plugins_page.PUBLIC.get(kind, ()))


@pytest.mark.parametrize("part", ["EXAMPLES", "RETURN"])
def test_every_module_has(part):
    modules = list(REPOSITORY.glob("plugins/modules/*.py"))
    assert [path.name for path in modules if f'\n{part} = r"""\n' not in path.read_text()] == []
