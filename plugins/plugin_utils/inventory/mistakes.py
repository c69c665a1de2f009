"""Looks through the hosts' variables for mistakes, and says each thing once however many hosts share it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils.errors import Refusal
from ...module_utils.settings import read_settings
from ...module_utils.wording import listed
from . import connections
from .documented import documented_names
from .groups import GROUP_NAMES
from .node_settings import NodeSettings
from .speller import Speller

# The variables whose values are judged here. The roles judge the rest, where they use them.
JUDGED = ("kube_version", *connections.VARIABLES)
_OUR_PREFIX = "kube_windows_"
_MOST_NAMED = 3


@dataclass(frozen=True)
class HostVariables:
    host: str
    is_windows: bool
    # Every variable, with templates and vaulted values left as they are.
    written: Mapping[str, Any]
    # Those of JUDGED that are set, resolved.
    values: Mapping[str, Any]
    unreadable: Sequence[str] = ()


def some_of(hosts: Sequence[str]) -> str:
    return listed(hosts, _MOST_NAMED)


def host_problems(host: HostVariables, is_contacted: bool) -> list[str]:
    problems = list(host.unreadable)
    try:
        read_settings(NodeSettings, {"kube_version": host.values.get("kube_version")})
    except Refusal as refusal:
        problems += refusal.problems
    if is_contacted and not host.unreadable:
        given = {name: value for name, value in host.values.items() if name in connections.VARIABLES}
        problems += connections.connection_problems(host.host, host.is_windows, given)
    return problems


def grouped(findings: Mapping[str, Iterable[str]]) -> list[str]:
    """Turns each host's findings into one line for each finding."""
    hosts_of = defaultdict(list)
    for host, found in findings.items():
        for finding in found:
            hosts_of[finding].append(host)
    return [f"{some_of(hosts)}: {finding}" for finding, hosts in hosts_of.items()]


def unknown_names(written: Mapping[str, Collection[str]], said_of: Collection[str] = ()) -> list[str]:
    """`written` has each host's variables. A name that a host of `said_of` has is passed over."""
    known = documented_names()
    speller, findings = Speller(known), defaultdict[str, list[str]](list)
    for host, names in written.items():
        for name in map(str, names):
            meant = speller.meant(name)
            # Beside the right name, a similar one belongs to something else.
            if meant and meant not in names:
                findings[host].append(f"{name} is not a variable of this collection. Did you mean {meant}?")
            elif not meant and name.startswith(_OUR_PREFIX) and name not in known:
                findings[host].append(f"{name} is not a variable of this collection. See docs/reference/variables.md.")
    said = {finding for host in said_of for finding in findings[host]}
    return grouped({host: [each for each in found if each not in said] for host, found in findings.items()})


def password_warnings(hosts: Iterable[HostVariables]) -> list[str]:
    def of(host: HostVariables) -> Iterable[str]:
        return filter(None, (connections.password_warning(key, host.written.get(key)) for key in connections.PASSWORDS))

    return grouped({host.host: of(host) for host in hosts})


def version_warnings(hosts: Sequence[HostVariables]) -> list[str]:
    """A kube_version that is set for kubespray's groups alone would leave the Windows nodes behind."""
    versioned = next((host.host for host in hosts if host.values.get("kube_version")), None)
    without = [host.host for host in hosts if not host.values.get("kube_version") and not host.unreadable]
    if not versioned or not without:
        return []
    return [f"{some_of(without)}: kube_version is not set, though it is for {versioned}. Set it in group_vars/all."]


def group_warnings(groups: Mapping[str, Sequence[str]], fleet: Collection[str]) -> list[str]:
    speller, warnings = Speller(GROUP_NAMES), []
    for name, hosts in groups.items():
        meant = speller.meant(name)
        left_out = [host for host in hosts if host not in fleet] if meant and meant.startswith("kube") else []
        if left_out:
            warnings.append(
                f"The group {name} is not used, which leaves out {some_of(left_out)}. Did you mean {meant}?"
            )
    return warnings
