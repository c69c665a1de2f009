"""meta/runtime.yml names only what exists."""

from pathlib import Path

import yaml

REPOSITORY = Path(__file__).resolve().parents[2]
ROUTES = yaml.safe_load((REPOSITORY / "meta/runtime.yml").read_text())["plugin_routing"]["modules"]


def names_in(folder):
    return {path.stem for path in (REPOSITORY / "plugins" / folder).glob("*.py")}


def test_every_routed_module_exists():
    assert set(ROUTES) - names_in("modules") == set()


def test_no_route_hides_a_modules_own_action_plugin():
    assert set(ROUTES) & names_in("action") == set()
