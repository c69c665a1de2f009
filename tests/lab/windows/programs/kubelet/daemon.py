"""kubelet.exe."""

from __future__ import annotations

import sys

from tests.lab.windows.programs import linux, logs, service
from tests.lab.windows.programs.program import Program, ProgramError


def main(program: Program) -> None:
    """Start in the real order: validation, then the service manager, then everything else."""
    if "--version" in program.arguments:
        sys.stdout.write(f"Kubernetes v{program.version}\n")
        return
    if "--help" in program.arguments:
        sys.stdout.write(linux.shared_help(program))
        return
    # Loaded late, since kubeadm and installers ask only for the version.
    from tests.lab.windows.programs.kubelet import main_loop, options

    settings = options.load(program)
    logs.klog("I", "Kubelet version", kubeletVersion=f"v{program.version}")
    if settings.given.is_on("windows-service"):
        service.connect()
    try:
        main_loop.Kubelet(settings, program.version).run()
    except ProgramError as error:
        raise ProgramError(f"failed to run Kubelet: {error}") from error
