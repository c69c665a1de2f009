"""The removals that leave the fleet standing. tests/integration/rollouts/test_removal.py has the others."""

import pytest

from tests.integration.upgrading import cordoned, nodes
from tests.integration.windows_hosts import belongings

CONFIRMED = ("-e", "skip_confirmation=yes")
GUEST = "win-51"


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (("remove-node.yml", "-e", "node=win-1"), "no terminal to ask on"),
        (("reset.yml",), "-e reset_confirmation=yes"),
        (("remove-node.yml", "-e", "node=cp-1", *CONFIRMED), "no control-plane host would be left"),
        pytest.param(("reset.yml", "-e", "reset_confirmation=no"), "no terminal", marks=pytest.mark.slow),
        pytest.param(("remove-node.yml", *CONFIRMED), "Name the hosts to remove", marks=pytest.mark.slow),
        pytest.param(("remove-node.yml", "-e", "node=win-1,wn-2", *CONFIRMED), "names wn-2", marks=pytest.mark.slow),
    ],
)
def test_what_is_unconfirmed_or_unsafe_is_refused_before_anything_changes(lab, arguments, reason):
    play = lab.playbook(*arguments)
    assert (bool(play.code), play.changed) == (True, set())
    assert play.says(reason)
    assert (sorted(nodes(lab)), cordoned(lab, "")) == (sorted(lab.hosts("cp", "linux", "win")), [])


def test_a_removed_windows_host_is_as_it_was_before_the_join(lab):
    with lab.guest(GUEST) as own:
        lab.fault(GUEST, "no-reboot-needed")
        before = belongings(lab, GUEST)
        own.playbook("join-windows.yml").succeeded()
        own.playbook("remove-node.yml", "-e", f"node={GUEST}", *CONFIRMED).succeeded()
        assert (GUEST in nodes(lab), belongings(lab, GUEST)) == (False, before)
