"""The kubelet's service."""

from __future__ import annotations

import http.client
import re
from pathlib import Path
from typing import Callable, Mapping

from ..errors import Refusal
from ..release.versions import Version
from ..waiting import wait_until
from . import files, paths
from .packages.programs import version_of
from .shell import Shell

UNIT = "kubelet.service or one of its drop-ins"
_START_PATIENCE = 90


def scalar(yaml: str | None, key: str) -> str:
    """A plain value from YAML that kubeadm wrote. Hosts may have no YAML library."""
    match = re.search(rf"^[ \t-]*{re.escape(key)}:[ \t]*[\"']?([^\s\"']+)", yaml or "", re.MULTILINE)
    return match[1] if match else ""


def flags_in(text: str) -> list[str]:
    active = "\n".join(line for line in text.splitlines() if not line.lstrip().startswith(("#", ";")))
    return sorted({flag.replace("_", "-") for flag in re.findall(r"(?<![^\s\"'=])--[a-z][\w-]*", active)})


def flags_by_place(unit: Mapping[str, str], read: Callable[[str], str | None]) -> dict[str, list[str]]:
    """`unit` holds systemd's ExecStart, Environment and EnvironmentFiles."""
    places = {UNIT: flags_in(f"{unit['ExecStart']}\n{unit['Environment']}")}
    for line in unit["EnvironmentFiles"].splitlines():
        path = line.rpartition(" (ignore_errors=")[0]
        places[path] = flags_in(read(path) or "")
    return {place: found for place, found in places.items() if found}


def flags(shell: Shell) -> dict[str, list[str]]:
    unit = shell.unit("kubelet", "ExecStart", "Environment", "EnvironmentFiles")
    return flags_by_place(unit, lambda path: files.read(Path(path)))


def runtime_endpoint() -> str:
    """kubeadm keeps it among the flags before 1.34, and in instance-config.yaml from then on."""
    flag = re.search(r"--container-runtime-endpoint=([^\s\"]+)", files.read(paths.KUBELET_FLAGS) or "")
    configured = (
        scalar(files.read(path), "containerRuntimeEndpoint")
        for path in (paths.KUBELET_INSTANCE_CONFIG, paths.KUBELET_CONFIG)
    )
    return flag[1] if flag else next(filter(None, configured), "")


def has_own_certificate() -> bool:
    return bool(scalar(files.read(paths.KUBELET_KUBECONFIG), "client-certificate"))


def running_version(shell: Shell) -> Version | None:
    process = shell.unit("kubelet", "MainPID")["MainPID"]
    return version_of(shell, "kubelet", f"/proc/{process}/exe") if process not in ("", "0") else None


def log(shell: Shell, unit: str = "kubelet", lines: int = 20) -> str:
    return shell.attempt(
        "journalctl", f"--unit={unit}", f"--lines={lines}", "--no-pager", "--output=cat"
    ).stdout.strip()


def restart(shell: Shell) -> None:
    """Returns once the kubelet is healthy, and fails as soon as it exits."""
    shell.run("systemctl", "daemon-reload")
    shell.attempt("systemctl", "reset-failed", "kubelet")
    shell.attempt("systemctl", "restart", "kubelet")
    started = shell.unit("kubelet", "MainPID")["MainPID"]

    def is_healthy() -> bool:
        if started == "0" or shell.unit("kubelet", "MainPID")["MainPID"] != started:
            raise Refusal(f"The kubelet exits as soon as it starts. Its log ends:\n{log(shell)}")
        return _answers()

    if not wait_until(is_healthy, _START_PATIENCE):
        raise Refusal(f"The kubelet is not healthy {_START_PATIENCE} s after its start. Its log ends:\n{log(shell)}")


def watch(shell: Shell, seconds: float) -> None:
    """It reads as healthy, and renews its Lease, before it finds that it cannot reserve what it was told to."""
    started = shell.unit("kubelet", "MainPID")["MainPID"]
    if started == "0" or wait_until(lambda: shell.unit("kubelet", "MainPID")["MainPID"] != started, seconds):
        raise Refusal(f"The kubelet exits soon after it starts. Its log ends:\n{log(shell)}")


def _answers() -> bool:
    configuration = files.read(paths.KUBELET_CONFIG)
    port = int(scalar(configuration, "healthzPort") or 10248)
    if not port:
        return True
    connection = http.client.HTTPConnection(scalar(configuration, "healthzBindAddress") or "127.0.0.1", port, timeout=3)
    try:
        connection.request("GET", "/healthz")
        return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        connection.close()
