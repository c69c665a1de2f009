import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.boot import (
    pending_reboot,
    signs_of_dnf,
    unbootable,
)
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


@pytest.mark.parametrize(
    ("image", "is_due"), [("6.1.0-9 #1 Debian 2", True), ("6.1.0-9 #1 Debian 1", False), ("?", False)]
)
def test_kernel_that_was_replaced_under_its_release_is_a_sign(tmp_path, image, is_due):
    (tmp_path / "boot").mkdir()
    (tmp_path / "boot/vmlinuz-6.1.0-9").write_text(image)
    assert bool(pending_reboot(tmp_path, "6.1.0-9", 0, "#1 Debian 1")) == is_due


@pytest.mark.parametrize("name", ["initramfs-{}.img", "initrd.img-{}"])
def test_host_is_not_restarted_into_a_kernel_that_lacks_its_initramfs(tmp_path, name):
    boot = tmp_path / "boot"
    boot.mkdir()
    (boot / "vmlinuz-6.1.10").touch()
    assert unbootable(tmp_path, "6.1.9") == []
    (boot / name.format("6.1.9")).write_text("whole")
    (boot / name.format("6.1.10")).touch()
    assert name.format("6.1.10") in unbootable(tmp_path, "6.1.9")[0]
    (boot / name.format("6.1.10")).write_text("whole")
    assert unbootable(tmp_path, "6.1.9") == []
