"""Powering hosts on and off, and running commands on them."""

from __future__ import annotations

import os
import shlex
from pathlib import Path

from tests.lab import cgroups, disks, firewall, memory_disks, network, processes
from tests.lab.layout import CACHE, DROP_CAPABILITIES, HOST_PATH, Host, LabFolder
from tests.lab.setup import kerberos
from tests.lab.shell import Argument, LabError, attempt, remove_tree, tail, wait_until

PYTHONPATH = "PYTHONPATH=/lab/src:/lab/cache/python"
LINUX_INIT = ("/lib/systemd/systemd",)
WINDOWS_INIT = ("LANG=C.UTF-8", "MALLOC_ARENA_MAX=1", "python3", "-m", "tests.lab.windows.system")
KERBEROS_MODULES = f"/lab/cache/{kerberos.modules(kerberos.HOST_PYTHON).relative_to(CACHE)}"
RESCUE_INIT = ("sh", "-c", "while :; do sleep 86400 & wait; done")
BOOT_SECONDS = 90


def is_running(host: Host) -> bool:
    return processes.pid_of(host.folder) is not None


def command_on(host: Host, *command: Argument) -> list[Argument]:
    """The machine's command line that runs a command as root on a host."""
    pid = processes.pid_of(host.folder)
    if pid is None:
        raise LabError(f"{host.name} is not running. Run `start` on it.")
    environment = ["HOME=/root", "LANG=C.UTF-8", f"PATH={HOST_PATH}"]
    if host.is_windows:
        environment.append(PYTHONPATH)
    return processes.in_cgroups(
        cgroups.of_process(pid),
        *("nsenter", f"--target={pid}", "-m", "-u", "-i", "-n", "-p", "-C", "-r", "-w"),
        *("/usr/bin/env", "-i", *environment, *DROP_CAPABILITIES, *command),
    )


def run_on(host: Host, *command: Argument, stdin: str = "") -> str:
    done = attempt(command_on(host, *command), stdin)
    if done.returncode:
        raise LabError(
            f"{host.name}: {shlex.join(map(str, command))} exited with {done.returncode}:\n"
            + tail(done.stdout + done.stderr)
        )
    return done.stdout


def put(host: Host, path: str, content: str, mode: str = "644") -> None:
    run_on(host, "install", "-D", f"--mode={mode}", "/dev/stdin", path, stdin=content)


def _has(host: Host, path: str) -> bool:
    pid = processes.pid_of(host.folder)
    try:
        return pid is not None and Path(f"/proc/{pid}/root{path}").exists()
    except OSError:
        return False


def is_ready(host: Host) -> bool:
    if host.is_windows:
        return _has(host, "/run/lab-ready")
    probe = ("systemctl", "--quiet", "is-active", "multi-user.target")
    return _has(host, "/run/systemd/private") and not attempt(command_on(host, *probe)).returncode


def _power_on(host: Host, init: tuple[str, ...]) -> None:
    groups = cgroups.child(LabFolder(host.lab), host.name)
    boot = memory_disks.beside(host, *processes.python_module("boot", host.lab, host.name, *init))
    processes.detach(host.folder, processes.in_cgroups(groups, *boot)).wait()
    if pid := processes.pid_of(host.folder):
        firewall.enforce(host)
        network.plug_in(host, pid)
    wait_until(lambda: _has(host, "/run/lab-booted") or not is_running(host), BOOT_SECONDS)


def _init(host: Host) -> tuple[str, ...]:
    if not host.is_windows:
        return LINUX_INIT
    return ("env", f"{PYTHONPATH}:{KERBEROS_MODULES}" if host.keytab.exists() else PYTHONPATH, *WINDOWS_INIT)


def _start_firmware(host: Host) -> None:
    groups = cgroups.child(LabFolder(host.lab), cgroups.OUTSIDE)
    command = processes.in_cgroups(groups, *processes.python_module("firmware", host.lab, host.name))
    processes.record(host.firmware, processes.detach(host.firmware, command).pid)


def start(host: Host) -> None:
    if is_running(host):
        raise LabError(f"{host.name} is already running.")
    stop(host)
    (host.disk / disks.LAST_SHUTDOWN).unlink(missing_ok=True)
    _power_on(host, _init(host))
    wait_until(lambda: not is_running(host) or is_ready(host), BOOT_SECONDS, pause=0.1)
    if is_ready(host):
        if not host.is_windows:
            _start_firmware(host)
        return
    log = processes.log_tail(host.folder)
    if not is_running(host):
        stop(host)
        _power_on(host, RESCUE_INIT)
    raise LabError(f"{host.name} did not boot. Look inside with `exec`, then `restart` it. {log}")


def stop(host: Host) -> None:
    """Cut the power. The disk stays."""
    lab = LabFolder(host.lab)
    if processes.pid_of(host.firmware) != os.getpid():
        processes.halt(host.firmware)
    processes.halt(host.folder)
    cgroups.remove(lab, host.name)
    if processes.pid_of(lab.network):
        network.drop_ansible_connections(host)


def reimage(host: Host) -> None:
    stop(host)
    memory_disks.discard(host)
    remove_tree(host.folder)
    network.set_reachable(host, True)
    disks.create(host)
    start(host)
