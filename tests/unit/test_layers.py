"""Imports point downwards, as docs/development/architecture.md says."""

import ast
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
COLLECTION = "ansible_collections.mixedfleet.kubeadm."
ON_HOSTS = ("plugins.module_utils", "ansible.module_utils")
ON_THE_CONTROLLER = (*ON_HOSTS, "plugins.plugin_utils", "ansible", "cryptography", "jinja2", "yaml")
MAY_IMPORT = {
    "plugins/module_utils": ON_HOSTS,
    "plugins/modules": ON_HOSTS,
    "plugins/plugin_utils": ON_THE_CONTROLLER,
    "plugins/action": ON_THE_CONTROLLER,
    "plugins/callback": ON_THE_CONTROLLER,
    "plugins/filter": ON_THE_CONTROLLER,
    "plugins/lookup": ON_THE_CONTROLLER,
}
LAB_WORDS = re.compile(r"tests[./]lab|mixedfleet[-_]lab|\blab\.test\b|\b10\.77\.", re.IGNORECASE)


def imports(path):
    """Dotted names, those of this repository from its root."""
    package = path.relative_to(REPOSITORY).parent.parts
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.removeprefix(COLLECTION) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) - node.level + 1] if node.level else ()
            module = (*base, *filter(None, [node.module]))
            yield from (".".join([*module, alias.name]).removeprefix(COLLECTION) for alias in node.names)


def is_within(name, packages):
    return any(f"{name}.".startswith(f"{package}.") for package in packages)


def imports_below(folder):
    found = [
        (str(path.relative_to(REPOSITORY)), name)
        for path in (REPOSITORY / folder).rglob("*.py")
        for name in imports(path)
    ]
    assert found
    return found


@pytest.mark.parametrize("layer", MAY_IMPORT)
def test_layer_imports_only_what_lies_below_it(layer):
    allowed = (*MAY_IMPORT[layer], *sys.stdlib_module_names)
    assert [(path, name) for path, name in imports_below(layer) if not is_within(name, allowed)] == []


@pytest.mark.parametrize(("system", "other"), [("linux", "windows"), ("windows", "linux")])
def test_linux_and_windows_never_import_each_other(system, other):
    layers = ("module_utils", "plugin_utils")
    found = [each for each in imports_below("plugins") if Path(each[0]).parts[2] == system]
    assert found
    assert [(path, name) for path, name in found if is_within(name, [f"plugins.{at}.{other}" for at in layers])] == []


def test_lab_takes_nothing_from_the_product():
    product = ("plugins", "ansible_collections.mixedfleet")
    assert [(path, name) for path, name in imports_below("tests/lab") if is_within(name, product)] == []


def test_product_knows_nothing_of_the_lab():
    files = [path for folder in ("plugins", "roles", "playbooks") for path in (REPOSITORY / folder).rglob("*")]
    sources = [path for path in files if path.is_file() and "__pycache__" not in path.parts]
    assert [path for path in sources if LAB_WORDS.search(path.read_text())] == []


def test_no_folder_holds_forty_loose_files():
    folders = Counter(path.parent for top in ("plugins", "tests") for path in (REPOSITORY / top).rglob("*.py"))
    # Ansible looks for each kind of plugin in one flat folder.
    ours = {
        folder: count for folder, count in folders.items() if folder.parent.name != "plugins" or "_utils" in folder.name
    }
    assert [folder for folder, count in ours.items() if count >= 40] == []
