"""What one host says of itself, in the same terms for both systems."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...module_utils.cluster.rollout.settings import RolloutSettings
from ...module_utils.linux.facts import Facts
from ...module_utils.node.disks import Disk
from ...module_utils.node.settings import NodeSettings
from ...module_utils.release.versions import Version
from ...module_utils.status.linux_host import LinuxExtras
from ...module_utils.status.matching import Member
from ..certificates import read_certificates

KUBELET_CERTIFICATE = "kubelet"
PROTECTED = "protected by BitLocker"


@dataclass(frozen=True)
class Lifetime:
    name: str
    starts: float
    expires: float


@dataclass(frozen=True)
class Reading:
    node_name: str
    joined: bool
    os_name: str = ""
    build: str = ""
    versions: dict[str, Version] = field(default_factory=dict)
    # Of the CAs that its kubelet trusts.
    ca_hashes: list[str] = field(default_factory=list)
    certificates: list[Lifetime] = field(default_factory=list)
    pending_reboot: list[str] = field(default_factory=list)
    disk: Disk | None = None
    # Seconds by which its clock is ahead of the controller's.
    clock_offset: float = 0.0
    # Faults that no playbook mends.
    troubles: list[str] = field(default_factory=list)
    # Differences from the inventory: those that take a drain, and those that do not.
    needs_roll: list[str] = field(default_factory=list)
    needs_upkeep: list[str] = field(default_factory=list)
    # The rest is for Windows.
    duplicate_addresses: list[str] = field(default_factory=list)
    encryption: str | None = None


@dataclass(frozen=True)
class HostStatus:
    """A host of the inventory. Without a reading, `unread` says why."""

    name: str
    pool: str = ""
    selected: bool = True
    reading: Reading | None = None
    unread: str = ""
    # To find its Node by, when it cannot be asked.
    ansible_host: str = ""
    override: str = ""
    # None where its variables were not read.
    wanted: NodeSettings | None = None
    rollout: RolloutSettings = field(default_factory=RolloutSettings)
    warns_of_secrets: bool = True

    @property
    def member(self) -> Member:
        wanted, reading = self.wanted or NodeSettings(), self.reading
        return Member(
            name=self.name,
            node_name=reading.node_name if reading else wanted.kube_override_hostname or self.override,
            addresses=[address for address in (wanted.ip, self.ansible_host) if address],
            is_upgradable=self.selected and (reading is None or reading.joined),
            wanted_version=wanted.kube_version,
            installed=reading.versions.get("kubelet") if reading else None,
            needs_roll=bool(reading and reading.needs_roll),
            settings=self.rollout,
        )


def lifetimes(pems: dict[str, str]) -> list[Lifetime]:
    found = {name: read_certificates(pem) for name, pem in pems.items()}
    return [Lifetime(name, chain[0].starts, chain[0].expires) for name, chain in found.items() if chain]


def linux_reading(facts: Facts, extras: LinuxExtras, wanted: NodeSettings, now: float) -> Reading:
    own = read_certificates(facts.client_certificate)
    given_name = wanted.kube_override_hostname or facts.hostname.lower()
    kubelet = facts.programs["kubelet"].version if "kubelet" in facts.programs else None
    is_interrupted = facts.switching or bool(facts.control_plane_upgrade)
    return Reading(
        node_name=own[0].node_name if own and own[0].is_a_kubelets else given_name,
        joined=facts.has_kubeconfig,
        os_name=extras.os_name,
        build=extras.kernel,
        versions={"kubelet": kubelet} if kubelet else {},
        ca_hashes=[authority.public_key_hash for authority in read_certificates(facts.ca_certificate)],
        certificates=lifetimes({KUBELET_CERTIFICATE: facts.client_certificate, **extras.certificates}),
        pending_reboot=extras.pending_reboot,
        disk=extras.disk,
        clock_offset=facts.clock - now,
        needs_roll=["finish an interrupted change"] if is_interrupted else [],
        needs_upkeep=["start the kubelet"] if facts.has_kubeconfig and not facts.kubelet_active else [],
    )
