"""The labs that a campaign runs on."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator

from tests.faults.lanes import SETTINGS
from tests.lab.api import Lab, Play
from tests.lab.layout import VERSIONS
from tests.lab.shell import LabError, tail
from tests.running_lab import running_lab

OLD, NEW = VERSIONS[-2:]


def variables(**values: object) -> str:
    return f"--extra-vars={json.dumps(values)}"


def run_cleanly(lab: Lab, playbook: str, *arguments: str) -> None:
    process = lab.start_playbook(playbook, variables(**SETTINGS), *arguments)
    output = process.communicate()[0]
    if process.returncode:
        raise LabError(f"{playbook} failed with no fault:\n{tail(output)}")


@contextlib.contextmanager
def for_workers() -> Iterator[Lab]:
    with running_lab("--linux=0", "--windows=0", f"--version={VERSIONS[-1]}") as lab, contextlib.ExitStack() as stack:
        if not lab.get("nodes", "--selector=kubernetes.io/os=windows")["items"]:
            # No fault touches it, so drained pods always have somewhere to go.
            refuge = stack.enter_context(lab.guest("win-39"))
            lab.fault("win-39", "no-reboot-needed")
            process = refuge.start_playbook("join-windows.yml")
            Play(output=process.communicate()[0], code=process.returncode).succeeded()
        yield lab


def for_the_control_plane() -> contextlib.AbstractContextManager[Lab]:
    return running_lab("--linux=0", "--windows=0", f"--version={VERSIONS[0]}")


@contextlib.contextmanager
def for_the_jobs(control_planes: int) -> Iterator[Lab]:
    """The workers are a minor behind, so that there is an upgrade to roll back."""
    hosts = (f"--control-planes={control_planes}", "--linux=1", "--windows=2")
    with running_lab(*hosts, f"--version={NEW}", f"--worker-version={OLD}") as lab:
        if not lab.get("nodes", "--selector=kubernetes.io/os=windows")["items"]:
            for host in lab.hosts("win"):
                lab.fault(host, "no-reboot-needed")
            run_cleanly(lab, "join-windows.yml", variables(kube_version=OLD))
        yield lab
