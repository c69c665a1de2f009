"""What is meant for real Windows also runs on the lab, so that it is not broken before anyone tries it there."""

import sys
from pathlib import Path

import pytest

from tests.integration.sites import CONTROL_PLANE_ONLY, HOST, OLD, is_node
from tests.lab.layout import REPOSITORY
from tests.lab.shell import attempt

pytestmark = pytest.mark.slow
LAB = CONTROL_PLANE_ONLY


def test_runners_playbook_prepares_and_resets_a_host(lab):
    with lab.guest(HOST) as own:
        lab.fault(HOST, "no-reboot-needed")
        assert own.playbook("tests/windows_runner/prepare.yml").succeeded().changed == {HOST}


def test_scenario_real_joins_verifies_upgrades_and_removes(lab):
    with lab.guest(HOST) as own:
        programs = Path(sys.executable).parent
        variables = (f"MIXEDFLEET_INVENTORY={own.inventory}", f"MIXEDFLEET_JOIN_VERSION={OLD}")
        command = (lab.path / "run", "env", *variables, programs / "molecule", "test", "--scenario-name", "real")
        done = attempt(command, cwd=REPOSITORY)
        assert done.returncode == 0, done.stderr
        assert "back in service after" in done.stderr
        assert not is_node(own)
