"""What one host says of itself, in the same terms for both systems."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ...module_utils.cluster.rollout.settings import RolloutSettings
from ...module_utils.errors import Refusal
from ...module_utils.node.disks import Disk
from ...module_utils.records import dump, load
from ...module_utils.release.versions import Version
from ..certificates import read_certificates
from ..fleet.host import Host
from ..inventory.node_settings import NodeSettings
from ..playbook.quiet_action import brief

KUBELET_CERTIFICATE = "kubelet"
PROTECTED = "protected by BitLocker"


@dataclass(frozen=True)
class Lifetime:
    name: str
    starts: float
    expires: float


@dataclass(frozen=True)
class Reading:
    # With the steps that cluster.yml would take on it, unless it was refused or there is no cluster to compare with.
    host: Host
    # Whether it holds a kubelet's credentials, expired ones too.
    joined: bool
    refusals: list[str] = field(default_factory=list)
    os_name: str = ""
    build: str = ""
    versions: dict[str, Version] = field(default_factory=dict)
    certificates: list[Lifetime] = field(default_factory=list)
    pending_reboot: list[str] = field(default_factory=list)
    disk: Disk | None = None
    # Seconds by which its clock is ahead of the controller's.
    clock_offset: float = 0.0
    # Faults that no playbook mends.
    troubles: list[str] = field(default_factory=list)
    # The virtual addresses that it has at this moment.
    held_addresses: list[str] = field(default_factory=list)
    # The rest is for Windows.
    duplicate_addresses: list[str] = field(default_factory=list)
    encryption: str | None = None

    @property
    def is_compared(self) -> bool:
        return self.host.target_version is not None

    def with_steps(self, look: Callable[[], Host]) -> Reading:
        """`look` is the one that cluster.yml takes."""
        try:
            return replace(self, host=load(Host, dump(look())))
        except Refusal as refusal:
            return replace(self, refusals=list(map(brief, refusal.problems)))


@dataclass(frozen=True)
class HostStatus:
    """A host of the inventory. Without a reading, `unread` says why."""

    name: str
    pool: str = ""
    selected: bool = True
    reading: Reading | None = None
    unread: str = ""
    # None where its variables were not read.
    wanted: NodeSettings | None = None
    rollout: RolloutSettings = field(default_factory=RolloutSettings)
    warns_of_secrets: bool = True


def lifetimes(pems: dict[str, str]) -> list[Lifetime]:
    found = {name: read_certificates(pem) for name, pem in pems.items()}
    return [Lifetime(name, chain[0].starts, chain[0].expires) for name, chain in found.items() if chain]
