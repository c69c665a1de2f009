"""Every kind of finding: its symptom, how grave it is, and what to do about it."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...module_utils.cluster.rollout.ledger import API_SERVERS, NAME
from ...module_utils.cluster.rollout.state import END, START
from ...module_utils.release import skew
from . import remedies, symptoms
from .findings import CRITICAL, NOTICE, SEVERITIES, WARNING, Check, Detail, Finding, Scene

# What is to be expected of a node in maintenance, and what a playbook would mend by working on its host.
_NOT_IN_MAINTENANCE = (
    *("control-plane", "not-ready", "network", "unread", "condition", "failed", "cordoned", "not-in-cluster"),
    *("refused", "drift", "upgrade-due", "reboot", "duplicate-endpoints"),
)


def _health_checks(scene: Scene) -> Iterator[Check]:
    violations = defaultdict(list)
    for violation in skew.violations(scene.cluster.versions) if scene.cluster else ():
        violations[violation.subject].append(violation.message.removeprefix(f"{violation.subject}: "))
    yield Check(
        "control-plane",
        CRITICAL,
        "Control plane unhealthy",
        "Upgrades of the control plane are refused until it is mended.",
        symptoms.control_plane,
        remedies.show_control_plane,
    )
    yield Check(
        "not-ready",
        CRITICAL,
        "Not Ready",
        "If its host is down, start it. If the host answers, a playbook starts its services and renews credentials.",
        symptoms.not_ready,
        remedies.repair,
    )
    yield Check(
        "network",
        CRITICAL,
        "Ready, but without a working pod network",
        "Pods that land there may reach nothing. After the repair, verify.yml tests their traffic.",
        symptoms.network,
        remedies.repair,
    )
    holders = Counter(address for row in scene.rows if row.reading for address in row.reading.held_addresses)
    yield Check(
        "address-contested",
        CRITICAL,
        "Several hosts hold kube_vip_address",
        "Connections to the API break at random. If it lasts, the hosts do not hear each other: let VRRP (IP protocol "
        "112) and multicast pass between them.",
        lambda row: [each for each in row.reading.held_addresses if holders[each] > 1] if row.reading else [],
        remedies.look_again,
    )
    yield Check(
        "uninitialized",
        CRITICAL,
        "Not initialised by a cloud controller",
        "It takes no workloads. Install the cloud's controller manager or read its log, or unset cloud_provider.",
        symptoms.uninitialized,
        remedies.look_again,
    )
    yield Check(
        "duplicate-endpoints",
        CRITICAL,
        "Two HNS endpoints share an address",
        "A pod with such an address looks healthy and has no traffic. A restart clears it.",
        symptoms.duplicates,
        remedies.restart,
    )
    yield Check(
        "skew",
        CRITICAL,
        "Outside the version skew policy",
        "Kubernetes does not support these versions together.",
        lambda row: violations.get(row.name, ()),
        remedies.upgrade,
    )
    yield Check(
        "unread",
        WARNING,
        "Host not read",
        "Its certificates, disk, pending reboot and settings are unknown.",
        symptoms.unread,
        remedies.ping,
    )
    yield Check(
        "condition",
        WARNING,
        "Node reports a problem",
        "Under pressure, the kubelet evicts pods and takes no new ones.",
        symptoms.conditions,
        remedies.describe,
    )
    yield Check(
        "skew-limit",
        WARNING,
        "At the version skew limit",
        "The control plane cannot go to its next minor until these have caught up.",
        symptoms.at_skew_limit,
        remedies.upgrade,
    )


def _rollout_checks() -> Iterator[Check]:
    yield Check(
        "failed",
        CRITICAL,
        "Failed its last rollout",
        "No rollout takes out another node until these have passed. Mend the cause first.",
        symptoms.failed,
        remedies.resume,
    )
    yield Check(
        "unfinished",
        WARNING,
        "Left unfinished by a rollout",
        "Running it again finishes these first, and uncordons them.",
        symptoms.unfinished,
        remedies.resume,
    )
    yield Check(
        "damaged-mark",
        WARNING,
        "A rollout's annotation cannot be read",
        "Every rollout is refused while it is there.",
        lambda row: [row.status.damage.removeprefix(f"{row.name}: ")] if row.status else [],
        remedies.describe,
    )
    yield Check(
        "held",
        NOTICE,
        "A rollout is under way",
        "These may be cordoned or NotReady meanwhile. If that run was killed, start it again.",
        symptoms.held,
        remedies.look_again,
    )
    yield Check(
        "maintenance-undrained",
        WARNING,
        "In maintenance, but not drained",
        "Pods may be running there. Start the maintenance again, or end it.",
        symptoms.undrained,
        partial(remedies.maintenance, START),
    )
    yield Check(
        "maintenance",
        NOTICE,
        "In maintenance",
        "Other playbooks leave these alone, and count them against kube_max_unavailable. The command ends it for one.",
        symptoms.maintenance,
        partial(remedies.maintenance, END),
    )
    yield Check(
        "cordoned",
        NOTICE,
        "Cordoned",
        "Rollouts leave these cordoned, and count them against kube_max_unavailable.",
        symptoms.cordoned,
        remedies.uncordon,
    )


def _certificate_checks(now: float) -> Iterator[Check]:
    renewal = "The playbook renews them and restarts the control plane, also once they have expired."
    rotation = "kubeadm cannot renew a CA. Follow Kubernetes' guide to rotating CA certificates by hand."
    for has_expired, severity, verb in ((True, CRITICAL, "has expired"), (False, WARNING, "expires soon")):
        stuck = ("The kubelet should have renewed it by now. Its log says why it has not.", remedies.collect_logs)
        kinds = {
            "kubelet": ("Kubelet", *(("The playbook gets it a new one.", remedies.converge) if has_expired else stuck)),
            "control-plane": ("Control-plane", renewal, remedies.renew_certificates),
            "ca": ("CA", rotation, remedies.list_certificates),
        }
        for kind, (owner, advice, remedy) in kinds.items():
            name, title = (
                f"{kind}-certificate-{'expired' if has_expired else 'expiring'}",
                f"{owner} certificate {verb}",
            )
            yield Check(name, severity, title, advice, partial(symptoms.certificates, kind, has_expired, now), remedy)


def _host_checks(scene: Scene) -> Iterator[Check]:
    yield Check(
        "host",
        WARNING,
        "Trouble on the host",
        "No playbook mends this. The archive holds the host's logs and settings.",
        partial(symptoms.troubles, scene),
        remedies.collect_logs,
    )
    yield Check(
        "low-disk",
        WARNING,
        "Low on disk space",
        f"Under {symptoms.LOW_DISK:.0%} is free, so the kubelet may start evicting pods. On Windows, the command "
        "removes unused images.",
        symptoms.low_disk,
        remedies.free_space,
        lambda row: row.reading.disk.free_share if row.reading and row.reading.disk else 1,
    )
    yield Check(
        "reboot",
        WARNING,
        "Waiting for a reboot",
        "These restart the nodes in waves. On Windows, patching also installs what else is due.",
        symptoms.reboot,
        remedies.finish_updates,
    )
    yield Check(
        "secrets-unencrypted",
        WARNING,
        "Secrets lie on an unencrypted disk",
        "Windows keeps mounted Secrets as plain files. Add BitLocker, restart, and turn it on for C:. If the disk is "
        "encrypted below Windows, set kube_windows_encryption_warning=false.",
        symptoms.secrets,
        remedies.add_bitlocker,
    )


def _inventory_checks(scene: Scene) -> Iterator[Check]:
    # Another tool may manage a whole pool, such as kubespray the Linux workers.
    listed_pools = {row.host.pool for row in scene.rows if row.host}
    yield Check(
        "not-in-cluster",
        WARNING,
        "In the inventory, but not in the cluster",
        "Join them, or take them out of the inventory.",
        partial(symptoms.not_in_cluster, scene),
        remedies.converge,
    )
    yield Check(
        "not-in-inventory",
        WARNING,
        "In the cluster, but not in the inventory",
        "No playbook upgrades or patches these. List them, or delete a Node whose machine is gone.",
        lambda row: ["no host is this Node"] if not row.host and row.pool in listed_pools else [],
        remedies.describe,
    )
    yield Check(
        "conflict",
        WARNING,
        "At odds with the inventory",
        "Correct the inventory, or remove the node and join it again.",
        symptoms.conflicts,
        remedies.look_again,
    )
    yield Check(
        "refused",
        WARNING,
        "Refused by its preflight",
        "cluster.yml would stop for these hosts, so their settings were not compared. Each reason names its remedy.",
        symptoms.refusals,
        remedies.look_again,
    )
    yield Check(
        "drift",
        WARNING,
        "Drifted from the inventory",
        "The playbook puts this right. It asks before any drain or change of the control plane.",
        lambda row: [] if row.is_held else row.needs_upkeep,
        remedies.converge,
    )
    yield Check(
        "upgrade-due",
        NOTICE,
        "Due for an upgrade",
        "The inventory asks for versions or settings that take a drain.",
        lambda row: row.needs_roll,
        remedies.upgrade,
    )
    yield Check(
        "pool-not-in-inventory",
        NOTICE,
        "Managed elsewhere",
        "The inventory lists no host of their kind, so only the cluster's side of them is shown.",
        lambda row: [f"{row.pool} nodes"] if not row.host and row.pool not in listed_pools else [],
        lambda commands, rows: [commands.kubectl("get", "nodes", "--output=wide")],
    )


def _cluster_findings(scene: Scene) -> Iterator[Finding]:
    cluster, commands = scene.cluster, scene.commands
    if scene.cluster_problems:
        yield Finding(
            "cluster-unread",
            WARNING if cluster else CRITICAL,
            "The cluster's settings cannot be read" if cluster else "The cluster cannot be read",
            "The hosts were not compared with the inventory." if cluster else "This shows only what hosts say.",
            remedies.find_cluster(commands, scene.rows),
            list(map(Detail, scene.cluster_problems)),
        )
    if cluster is None:
        return
    if cluster.ledger_damage:
        show = commands.kubectl("get", "configmap", NAME, "--namespace=kube-system", "--output=yaml")
        advice = "Every rollout is refused while it is so."
        yield Finding(
            "damaged-claims", WARNING, "The claims cannot be read", advice, [show], [Detail(cluster.ledger_damage)]
        )
    if claim := cluster.claims.get(API_SERVERS):
        is_live = API_SERVERS in cluster.held
        yield Finding(
            "api-servers-claimed",
            NOTICE if is_live else WARNING,
            "The API servers are being upgraded" if is_live else "An upgrade of the API servers was cut short",
            "If that run has ended, running it again finishes it.",
            [commands.playbook("status" if is_live else "upgrade-cluster")],
            [Detail(f"claimed by {claim.holder}")],
        )
    if cluster.next_upgrade.refusals:
        yield Finding(
            "upgrade-refused",
            WARNING if cluster.next_upgrade.due else NOTICE,
            "The next upgrade would be refused",
            "Each reason names its remedy. The command plans again, and changes nothing.",
            [
                commands.playbook("upgrade-cluster", (), "--check")
                if cluster.next_upgrade.due
                else commands.playbook("status")
            ],
            list(map(Detail, cluster.next_upgrade.refusals)),
        )


def _add_on_findings(scene: Scene) -> Iterator[Finding]:
    if scene.add_ons:
        title, advice = "The add-ons for Windows differ", "The playbook puts this right without a drain."
        details = [Detail(f"apply {name}") for name in scene.add_ons]
        yield Finding("add-ons", WARNING, title, advice, [scene.commands.playbook("join-windows")], details)
    elif scene.add_ons_problem:
        title, advice = "The add-ons for Windows were not compared", "The command says why, and changes nothing."
        check = scene.commands.playbook("join-windows", (), "--check")
        yield Finding("add-ons-unread", NOTICE, title, advice, [check], [Detail(scene.add_ons_problem)])


def _setting_findings(scene: Scene) -> Iterator[Finding]:
    if problems := scene.settings.problems:
        title, advice = "The inventory's settings would be refused", "Each reason names its remedy."
        check = scene.commands.playbook("cluster", (), "--check")
        yield Finding("settings-refused", WARNING, title, advice, [check], list(map(Detail, problems)))
    if troubles := scene.certificate_troubles:
        title, advice = "Serving certificates need attention", "Correct the inventory, then run the playbook."
        details = list(map(Detail, troubles))
        yield Finding("serving-certificates", WARNING, title, advice, [scene.commands.playbook("cluster")], details)
    if steps := scene.settings.steps:
        title, advice = "The cluster's settings differ from the inventory", "The playbook puts this right."
        details = [Detail(step.summary) for step in steps]
        yield Finding("cluster-drift", WARNING, title, advice, [scene.commands.playbook("cluster")], details)


def find(scene: Scene) -> list[Finding]:
    """The gravest first."""
    checks = (
        *_health_checks(scene),
        *_rollout_checks(),
        *_certificate_checks(scene.now),
        *_host_checks(scene),
        *_inventory_checks(scene),
    )
    in_service = replace(scene, rows=[row for row in scene.rows if not row.maintenance])
    found = [
        *_cluster_findings(scene),
        *_add_on_findings(scene),
        *_setting_findings(scene),
        *filter(None, (check.apply(in_service if check.kind in _NOT_IN_MAINTENANCE else scene) for check in checks)),
    ]
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))
