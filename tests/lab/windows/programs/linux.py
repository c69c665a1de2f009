"""What the stand-ins borrow from Linux: the real Kubernetes programs, and the host's addresses."""

from __future__ import annotations

import json
import re
import subprocess
from pathlib import Path

from tests.lab.windows.programs import flags, logs
from tests.lab.windows.programs.program import Program, ProgramError, replace
from tests.lab.windows.system import paths

# cAdvisor registers these, and only the Linux builds link it in.
CADVISOR_FLAGS = re.compile(
    r"application-metrics-count-limit|(boot|machine)-id-file|container-hints|containerd(-namespace)?|enable-load-reader"
    r"|event-storage-.*|(global-)?housekeeping-interval|log-cadvisor-usage|storage-driver-.*"
)
HELP_LINE = re.compile(r"^ {2,6}(?:-(\w), )?--([\w-]+)(?: (\S+))?  ", re.MULTILINE)
# The help text shows these switches as if they took a value.
DISGUISED_SWITCHES = {"seccomp-default", "version"}


def real(program: Program) -> str:
    """Give the Linux build of a program, at the same version."""
    file = Path(f"/lab/cache/k8s-{program.version}/bin/{program.name}")
    if not file.is_file():
        raise ProgramError(f"the lab's cache has no {file}")
    return str(file)


def flags_in_help(text: str) -> str:
    """Turn a Linux build's help into declarations of the flags that the Windows build shares."""
    return " ".join(
        name + (f",{letter}" if letter else "") + ("=" if kind and name not in DISGUISED_SWITCHES else "")
        for letter, name, kind in HELP_LINE.findall(text)
        if not CADVISOR_FLAGS.fullmatch(name)
    )


def shared_help(program: Program) -> str:
    """Give the Linux build's help, without the flags that only it has."""
    text = subprocess.run([real(program), "--help"], capture_output=True, text=True, check=True).stdout
    lines = ((line, HELP_LINE.match(line)) for line in text.splitlines(keepends=True))
    return "".join(line for line, flag in lines if not (flag and CADVISOR_FLAGS.fullmatch(flag[2])))


def shared_flags(program: Program) -> dict[str, flags.Flag]:
    """Ask the Linux build for its flags, once for each version."""
    cached = paths.STATE / "flags" / f"{program.name}-{program.version}"
    if not cached.exists():
        replace(cached, flags_in_help(shared_help(program)).encode())
    return flags.declare(cached.read_text())


def rehearse(program: Program, arguments: list[str]) -> str:
    """Run the Linux build with arguments that stop it after validation. Give its complaint, if it has one."""
    result = subprocess.run([real(program), *arguments], capture_output=True, text=True, check=False, timeout=120)
    for line in re.findall(r".*Using lenient decoding.*", result.stderr):
        logs.write(line)
    if result.returncode == 0:
        return ""
    if found := re.search(r'"command failed" err=(".*")', result.stderr):
        return str(json.loads(found[1], strict=False))
    found = re.search(r'(?s:"command failed" err=<\n(.*)\n >)|^Error: (.*)', result.stderr, re.MULTILINE)
    return (found[1] or found[2]).strip() if found else result.stderr.strip()


def addresses() -> list[str]:
    """List the host's IPv4 addresses, loopback aside."""
    output = subprocess.run(["ip", "-4", "-o", "address"], capture_output=True, text=True, check=True).stdout
    return re.findall(r" inet (?!127\.)([\d.]+)", output)
