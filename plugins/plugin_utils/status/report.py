"""The report, as status.json holds it. The table and the page show this and nothing else."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from ...module_utils.node.disks import Disk
from ...module_utils.release.versions import Version
from ...module_utils.stamps import stamp_of
from ...module_utils.status.next_upgrade import NextUpgrade
from ...module_utils.status.node_status import Condition, Cordon
from .checks import find
from .findings import Finding, Scene
from .rows import Row

FORMAT = 1
OK = "ok"


@dataclass(frozen=True)
class Expiry:
    name: str
    expires: str
    days_left: int


@dataclass(frozen=True)
class ClaimReport:
    holder: str
    job: str
    stage: str
    live: bool


@dataclass(frozen=True)
class MaintenanceReport:
    reason: str
    since: str
    drained: bool


@dataclass
class NodeReport:
    """None stands for what is not known."""

    name: str
    host: str | None
    pool: str
    os: str
    # That of its gravest finding.
    severity: str
    findings: list[str]
    in_cluster: bool | None
    # Why the host was not read.
    unread: str | None
    kubelet: Version | None
    kube_proxy: Version | None
    containerd: str | None
    skew_margin: int | None
    drift: list[str]
    wave: int | None
    os_name: str | None = None
    build: str | None = None
    address: str | None = None
    zone: str | None = None
    ready: bool | None = None
    conditions: list[Condition] = field(default_factory=list)
    cordon: Cordon | None = None
    maintenance: MaintenanceReport | None = None
    claim: ClaimReport | None = None
    failure: str | None = None
    # The soonest first.
    certificates: list[Expiry] | None = None
    pending_reboot: list[str] | None = None
    disk: Disk | None = None
    duplicate_addresses: list[str] | None = None
    encryption: str | None = None
    secrets: list[str] | None = None


@dataclass(frozen=True)
class ClusterReport:
    version: Version
    api_server: str | None
    api_servers: dict[str, Version]


@dataclass(frozen=True)
class Report:
    format: int
    generated: str
    severity: str
    # Both are None when the cluster cannot be read.
    cluster: ClusterReport | None
    next_upgrade: NextUpgrade | None
    findings: list[Finding]
    nodes: list[NodeReport]


def make_report(scene: Scene) -> Report:
    findings, cluster, read = find(scene), scene.cluster, scene.snapshot if scene.cluster else None
    by_node = defaultdict(list)
    for finding in findings:
        for name in finding.nodes:
            by_node[name].append(finding)
    return Report(
        format=FORMAT,
        generated=stamp_of(scene.now),
        severity=findings[0].severity if findings else OK,
        cluster=ClusterReport(read.version, read.api_server or None, read.versions.apiservers) if read else None,
        next_upgrade=cluster.next_upgrade if cluster else None,
        findings=findings,
        nodes=[_node(row, by_node[row.name], scene) for row in scene.rows],
    )


def _node(row: Row, findings: list[Finding], scene: Scene) -> NodeReport:
    node = NodeReport(
        name=row.name,
        host=row.host.name if row.host else None,
        pool=row.pool,
        os="windows" if row.is_windows else "linux",
        severity=findings[0].severity if findings else OK,
        findings=[finding.kind for finding in findings],
        in_cluster=row.status is not None if scene.cluster else None,
        unread=(row.host.unread or None) if row.host else "it is not in the inventory",
        kubelet=row.kubelet,
        kube_proxy=row.kube_proxy,
        containerd=row.containerd or None,
        skew_margin=row.skew_margin,
        drift=[*row.needs_roll, *row.needs_upkeep, *row.conflicts],
        wave=row.wave,
        claim=ClaimReport(row.claim.holder, row.claim.job, row.claim.stage, row.is_held) if row.claim else None,
    )
    if status := row.status:
        node.os_name, node.build = status.os_name or None, status.kernel or None
        node.address, node.zone = status.node.address or None, status.zone or None
        node.ready, node.conditions, node.cordon = status.node.ready, status.conditions, status.any_cordon
        node.failure = str(status.failure.get("reason")) if status.failure else None
        node.secrets = status.secrets if row.is_windows else None
    if mark := row.maintenance:
        node.maintenance = MaintenanceReport(mark.reason, mark.since, mark.is_drained)
    if reading := row.reading:
        node.os_name, node.build = node.os_name or reading.os_name, reading.build
        node.certificates = [
            Expiry(found.name, stamp_of(found.expires), int((found.expires - scene.now) // 86400))
            for found in sorted(reading.certificates, key=lambda found: found.expires)
        ]
        node.pending_reboot, node.disk, node.encryption = reading.pending_reboot, reading.disk, reading.encryption
        node.duplicate_addresses = reading.duplicate_addresses if row.is_windows else None
    return node
