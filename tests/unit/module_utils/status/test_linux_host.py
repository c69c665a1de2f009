import time

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.boot import pending_reboot


def put(root, path, text=""):
    (root / path).parent.mkdir(parents=True, exist_ok=True)
    (root / path).write_text(text)


def test_flag_names_the_packages_that_ask_for_a_reboot(tmp_path):
    put(tmp_path, "run/reboot-required")
    put(tmp_path, "run/reboot-required.pkgs", "libc6\ndbus\nlibc6\n")
    assert pending_reboot(tmp_path, "6.1.0-9-amd64", 0) == ["asked for by dbus, libc6"]


@pytest.mark.parametrize(
    ("installed", "seconds_since_boot", "reasons"),
    [
        ("6.1.0-10-amd64", 60, ["kernel 6.1.0-10-amd64 is installed"]),
        ("6.1.0-10-amd64", -60, []),  # The operator booted the older one on purpose.
        ("6.1.0-9-amd64", 60, []),
        ("6.1.0-8-amd64", 60, []),
        ("0-rescue-99", 60, []),
    ],
)
def test_only_a_newer_kernel_that_came_since_the_boot_counts(tmp_path, installed, seconds_since_boot, reasons):
    put(tmp_path, f"boot/vmlinuz-{installed}")
    assert pending_reboot(tmp_path, "6.1.0-9-amd64", time.time() - seconds_since_boot) == reasons
