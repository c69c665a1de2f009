"""The commands that the report suggests, ready for a POSIX shell in the folder that the playbook ran from."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ...module_utils.names import COLLECTION


def host_pattern(names: Iterable[str]) -> str:
    """In a pattern, signs such as ! * : and the comma have a meaning, so an unusual name becomes an exact regex."""

    def exact(name: str) -> str:
        if re.fullmatch(r"[A-Za-z0-9_][A-Za-z0-9_.-]*", name):
            return name
        return "~" + re.sub("[^A-Za-z0-9]", lambda sign: f"\\U{ord(sign[0]):08x}", name) + r"\Z"

    return ",".join(map(exact, names))


@dataclass(frozen=True)
class Commands:
    inventories: Sequence[str] = ()
    kubeconfig: str = ""
    # What this run was given with -e, of the variables that decide what a playbook does.
    variables: Sequence[str] = ()
    # Whether the playbooks are files in the working folder.
    is_clone: bool = True

    def _inventory(self) -> list[str]:
        return [word for source in self.inventories for word in ("-i", source)]

    def playbook(self, name: str, hosts: Sequence[str] = (), *options: str) -> str:
        playbook = f"{name}.yml" if self.is_clone else f"{COLLECTION}.{name.replace('-', '_')}"
        variables = [word for variable in self.variables for word in ("-e", variable)]
        limit = ["--limit", host_pattern(hosts)] if hosts else []
        return shlex.join(["ansible-playbook", *self._inventory(), playbook, *variables, *options, *limit])

    def module(self, hosts: Sequence[str], module: str, *options: str) -> str:
        return shlex.join(["ansible", *self._inventory(), host_pattern(hosts), "-m", module, *options])

    def as_root(self, hosts: Sequence[str], command: str) -> str:
        return self.module(hosts, "command", "-b", "-a", command)

    def kubectl(self, *arguments: str) -> str:
        return shlex.join(["kubectl", *([f"--kubeconfig={self.kubeconfig}"] if self.kubeconfig else []), *arguments])
