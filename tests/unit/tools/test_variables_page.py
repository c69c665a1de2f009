from __future__ import annotations

import re

from plugins.plugin_utils.inventory.documented import Documented, documented_variables
from tools import variables_page
from tools.environment import REPOSITORY


def entry(name, description, role="fleet"):
    return Documented(name, role, "Summary", description, "str")


def product_source():
    """Everything that runs, less the lines that only declare a setting."""
    patterns = (
        *(f"plugins/{kind}/**/*.py" for kind in ("action", "filter", "module_utils", "plugin_utils")),
        *(f"roles/*/{kind}/*" for kind in ("tasks", "templates", "vars")),
        "playbooks/*.yml",
    )
    text = "\n".join(path.read_text() for pattern in patterns for path in REPOSITORY.glob(pattern))
    return re.sub(r"(?m)^ +\w+: .* = setting\(", "", text)


def test_page_is_current():
    assert variables_page.PAGE.read_text() == variables_page.current_page(), "Run `make docs`."


def test_every_setting_is_documented():
    documented = {variable.name for variable in documented_variables() if variable.description}
    assert set(variables_page.settings_defaults()) - documented == set()


def test_every_documented_variable_is_read():
    words = set(re.findall(r"\w+", product_source()))
    assert {variable.name for variable in documented_variables()} - words == set()


def test_defaults_come_from_the_dataclasses():
    defaults = variables_page.settings_defaults()
    assert defaults["kube_max_unavailable"] == {"RolloutSettings": "`20%`"}
    assert defaults["kube_join_timeout"] == {"NodeSettings": "`600s`"}
    assert defaults["kube_version"] == {"NodeSettings": ""}


def test_variable_of_two_roles_is_listed_once_with_both_meanings():
    page = variables_page.render(
        [entry("cni", "On Linux.", "linux_node"), entry("cni", "On Windows.", "windows_node")],
        {"cni": {"LinuxSettings": "`1.9.1`", "WindowsSettings": ""}},
    )
    assert [line for line in page.splitlines() if "`cni`" in line] == [
        "| `cni` | text | Linux: `1.9.1`; Windows: unset | On Windows.<br>On Linux. |"
    ]


def test_dataclass_wins_over_a_default_stated_in_words():
    assert (
        variables_page.row([entry("a", "Is V(x|y). Default 1.2.")], {"A": "`3`"})
        == r"| `a` | text | `3` | Is `x\|y`. |"
    )


def test_default_in_words_is_used_where_the_dataclass_has_none():
    assert (
        variables_page.row([entry("a", "Wait. Default 6m on Linux.")], {"A": ""})
        == "| `a` | text | 6m on Linux | Wait. |"
    )
