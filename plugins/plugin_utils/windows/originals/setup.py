"""How the services of a node that was built by hand are set up. It may hold secrets, so no snapshot has it."""

from __future__ import annotations

import base64
import ntpath
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ...own_settings.containerd_file import DROP_INS
from .. import layout, steps
from ..facts import HostFacts
from .command_lines import flags_in, split_program

START_SCRIPT = r"C:\k\StartKubelet.ps1"
_DEFAULT_CONTAINERD_CONFIG = r"C:\Program Files\containerd\config.toml"
_NSSM_KEY = r"HKLM:\SYSTEM\CurrentControlSet\Services\kubelet\Parameters"
_NSSM_VALUES = ("Application", "AppParameters", "AppEnvironment", "AppEnvironmentExtra")


@dataclass(frozen=True)
class Originals:
    files: dict[str, str] = field(default_factory=dict, repr=False)
    # What NSSM knows of the kubelet's service. A value of several strings has one on each line.
    nssm: dict[str, str] = field(default_factory=dict, repr=False)
    # Each service's NAME=value entries.
    environments: dict[str, list[str]] = field(default_factory=dict, repr=False)
    printed_defaults: str = ""
    has_drop_ins: bool = False

    @classmethod
    def from_reply(cls, reply: Mapping[str, Any]) -> Originals:
        found = reply["originals"]
        return cls(
            files=_decoded(found["files"]),
            nssm=_decoded(found["nssm"]),
            environments={name: service["environment"] for name, service in reply["facts"]["services"].items()},
            printed_defaults=found["printed_defaults"],
            has_drop_ins=any(name.lower().endswith(".toml") for name in found["drop_ins"]),
        )


def containerd_command(facts: HostFacts) -> tuple[str | None, dict[str, str]]:
    """The program and its flags. There is none where the service runs anything but containerd itself."""
    service = facts.services.get("containerd")
    program, arguments = split_program(service.command if service else "")
    is_containerd = re.search(r"[\\/]containerd\.exe$", program, re.IGNORECASE)
    return (program, flags_in(arguments)) if is_containerd else (None, {})


def containerd_config(facts: HostFacts) -> str:
    flags = containerd_command(facts)[1]
    return ntpath.normpath(flags.get("--config") or flags.get("--c") or _DEFAULT_CONTAINERD_CONFIG)


def query(facts: HostFacts) -> dict[str, Any]:
    program, config = containerd_command(facts)[0], containerd_config(facts)
    return {
        "files": [START_SCRIPT, layout.KUBEADM_FLAGS, layout.KUBELET_CONFIG, config],
        "nssm_key": _NSSM_KEY,
        "nssm_values": _NSSM_VALUES,
        "drop_ins": ntpath.join(ntpath.dirname(config), DROP_INS),
        "print_defaults": program and steps.run("read its defaults", [program, "config", "default"]).arguments,
    }


def _decoded(texts: Mapping[str, str]) -> dict[str, str]:
    return {name: base64.b64decode(text).decode() for name, text in texts.items()}
