import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.boot import signs_of_dnf
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.shell import Outcome

DUE = """Core libraries or services have been updated since boot-up:
  * glibc
  * systemd

Reboot is required to fully utilize these updates.
"""


class Answering:
    def __init__(self, outcome):
        self.attempt = lambda *command: outcome


@pytest.mark.parametrize(
    ("outcome", "signs"),
    [
        (Outcome(1, DUE, ""), ["glibc, systemd updated since the boot"]),
        (Outcome(0, "Reboot should not be necessary.\n", ""), []),
        (Outcome(1, "", "No such command: needs-restarting."), []),
    ],
)
def test_dnf_names_what_needs_a_restart_and_a_missing_plugin_is_no_sign(outcome, signs):
    assert signs_of_dnf(Answering(outcome)) == signs
