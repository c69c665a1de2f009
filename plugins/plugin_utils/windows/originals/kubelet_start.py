"""What a kubelet that was set up by hand is started with, whether NSSM and a script lie between or not."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from .. import layout
from .command_lines import flags_in, split_program
from .setup import START_SCRIPT, Originals

_SERVICE = "the kubelet service"
_COMMAND = re.compile(r"\$cmd\s*\+?=\s*\"(.*)\"", re.IGNORECASE)
_VARIABLE = re.compile(r"\$env:(\w+)\s*=\s*(?:\"([^\"$`]*)\"|'([^']*)')", re.IGNORECASE)
# The other statements that PrepareNode.ps1 has written over the years. Until 2023 they provided for Docker.
_UPSTREAMS = re.compile(
    r"\$FileContent = Get-Content -Path \"/var/lib/kubelet/kubeadm-flags\.env\""
    r"|\$global:KubeletArgs = \$FileContent(\.Trim(Start)?\((KUBELET_KUBEADM_ARGS=|['\"`])+\))+"
    r"|Invoke-Expression \$cmd"
    r"|\$global:containerRuntime = \"\w+\"|if \(\$global:containerRuntime -eq \"Docker\"\) \{"
    r"|\$netId = docker network ls [^;|]*|if \(\$netId\.Length -lt 1\) \{|docker network create -d nat host|\}",
    re.IGNORECASE,
)


@dataclass
class KubeletStart:
    # Both are by the place that sets them, and the later place wins.
    flags: dict[str, dict[str, str]] = field(default_factory=dict, repr=False)
    environments: dict[str, list[str]] = field(default_factory=dict, repr=False)
    # The numbers of the script's lines that do anything else.
    other_lines: list[int] = field(default_factory=list)
    # It runs something that is neither the kubelet nor upstream's script.
    is_unknown: bool = False


def kubelet_start(command: str, originals: Originals) -> KubeletStart:
    start = KubeletStart(environments={_SERVICE: originals.environments.get("kubelet", [])})
    program, arguments = split_program(command)
    if program.lower().endswith("nssm.exe"):
        program, arguments = originals.nssm.get("Application", ""), originals.nssm.get("AppParameters", "")
        entries = "\n".join(originals.nssm.get(name, "") for name in ("AppEnvironment", "AppEnvironmentExtra"))
        start.environments["NSSM's settings"] = entries.splitlines()
    if program.lower().endswith("kube-log-runner.exe"):
        program, arguments = split_program(arguments)
    if program.lower().endswith("kubelet.exe"):
        start.flags[_SERVICE] = flags_in(arguments)
    elif START_SCRIPT.lower() in arguments.lower().replace("/", "\\"):
        written = re.search(r'KUBELET_KUBEADM_ARGS="(.*)"', originals.files.get(layout.KUBEADM_FLAGS, ""))
        start.flags[layout.KUBEADM_FLAGS] = flags_in(written[1] if written else "")
        _read_script(originals.files.get(START_SCRIPT, ""), start)
    else:
        start.is_unknown = True
    return start


def _read_script(script: str, start: KubeletStart) -> None:
    commands, environment = [], []
    for number, statement in _statements(script):
        if command := _COMMAND.fullmatch(statement):
            commands.append(command[1].replace('`"', '"').replace("$global:KubeletArgs", ""))
        elif variable := _VARIABLE.fullmatch(statement):
            environment.append(f"{variable[1]}={variable[2] or variable[3] or ''}")
        elif not _UPSTREAMS.fullmatch(statement):
            start.other_lines.append(number)
    start.flags[START_SCRIPT] = flags_in(re.sub(r"(?i)\$env:SystemDrive", "C:", " ".join(commands)))
    start.environments[START_SCRIPT] = environment


def _statements(script: str) -> list[tuple[int, str]]:
    """A backtick at the end of a line continues it."""
    found = re.finditer(r"^[ \t]*(?:<#[\s\S]*?#>|#.*|(\S(?:`\r?\n|.)*))", script, re.MULTILINE)
    return [
        (script.count("\n", 0, match.start()) + 1, re.sub(r"`\r?\n", " ", match[1]).strip())
        for match in found
        if match[1]
    ]
