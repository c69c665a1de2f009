"""What the inventory says of a host, and how well that fits a node."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from enum import IntEnum

from ...module_utils.cluster.nodes import Node
from ...module_utils.names import HOST_ANNOTATION


class Fit(IntEnum):
    NONE = 0
    ADDRESS = 1
    SHORT_NAME = 2
    NAME = 3


@dataclass(frozen=True)
class Listing:
    name: str
    kube_override_hostname: str = ""
    ip: str = ""
    access_ip: str = ""
    ansible_host: str = ""

    @property
    def aliases(self) -> list[str]:
        return [alias for alias in (self.name, self.ip, self.access_ip, self.ansible_host) if alias]

    def fit(self, node: Node, other_addresses: Collection[str] = ()) -> Fit:
        if self.kube_override_hostname:
            return Fit.NAME if self.kube_override_hostname.lower() == node.name else Fit.NONE
        name = self.name.lower()
        if name == node.name or node.annotations.get(HOST_ANNOTATION) == self.name:
            return Fit.NAME
        if name.startswith(f"{node.name}.") or node.name.startswith(f"{name}."):
            return Fit.SHORT_NAME
        return (
            Fit.ADDRESS if (self.ip or self.ansible_host or self.name) in (node.address, *other_addresses) else Fit.NONE
        )
