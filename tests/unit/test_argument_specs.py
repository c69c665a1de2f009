"""The roles' argument specs give each variable the type that its parser reads."""

import re
from collections import defaultdict

import pytest
import yaml

from tools.environment import REPOSITORY
from tools.plugins_page import PUBLIC, PUBLIC_ENTRY_POINTS
from tools.variables_page import setting_fields

SPECS = {
    path.parts[-3]: yaml.safe_load(path.read_text())["argument_specs"]
    for path in REPOSITORY.glob("roles/*/meta/argument_specs.yml")
}
OPTIONS = [option for role in SPECS.values() for entry in role.values() for option in entry.get("options", {}).items()]
FIELDS = defaultdict(list)
for _, field in setting_fields():
    FIELDS[field.name].append(field)


def parsed(parser, value):
    try:
        return parser(value)
    except ValueError:
        return None


def type_read_by(parser):
    """A duration is text, since it may have a unit. A list or a mapping may always be written as text too."""
    samples = {"list": ([], ["10.0.0.0/16"]), "dict": ({},), "bool": (True,)}
    shapes = [name for name, values in samples.items() if any(parsed(parser, each) is not None for each in values)]
    if shapes:
        return shapes[0] if len(shapes) == 1 else "raw"
    is_number = int in {type(parsed(parser, written)) for written in ("1", "600")}
    return "int" if is_number and parsed(parser, "10m") is None else "str"


def test_each_type_is_the_one_that_the_parser_reads():
    compared = [
        (name, option["type"].replace("path", "str"), type_read_by(field.metadata["parser"]))
        for name, option in OPTIONS
        for field in FIELDS[name]
    ]
    assert {read for name, stated, read in compared} == {"bool", "dict", "int", "list", "raw", "str"}
    assert [(name, stated, read) for name, stated, read in compared if stated != read] == []


def test_variable_that_no_parser_reads_is_not_raw():
    assert [name for name, option in OPTIONS if option["type"] == "raw" and not FIELDS[name]] == []


def test_list_says_what_it_holds():
    for name, option in OPTIONS:
        assert ("elements" in option) == (option["type"] == "list"), name
        for held in (re.findall(r"list\[(dict|str)\b", field.type.lower()) for field in FIELDS[name]):
            assert option["type"] != "list" or held in ([], [option["elements"].replace("path", "str")]), name


@pytest.mark.parametrize("role", PUBLIC["role"])
def test_ansible_validates_no_value_where_users_call_a_role(role):
    """It would refuse an empty value, which means the default, and repeat a bad one, which may be a secret."""
    assert "options" not in SPECS[role][PUBLIC_ENTRY_POINTS.get(role, "main")]
