"""Upgrades a host's static pods, in a way that any later run can finish."""

from __future__ import annotations

from collections.abc import Iterator

from ....module_utils.linux import paths
from ....module_utils.linux.kubeadm import render
from ...executor.steps import Batch, Step
from ...linux import steps
from ...linux.plans import fetch
from ...linux.programs import kubeadm
from ...linux.situation import Situation
from .. import pod_patches

APPLY, NODE = "apply", "node"


def verb(situation: Situation) -> str:
    """`apply` records the new version before it moves the add-ons, so one that was begun is always run again."""
    facts, target = situation.facts, situation.target
    if facts.control_plane_upgrade == APPLY or (facts.configured_version and facts.configured_version < target):
        return APPLY
    lags = any(version and version < target for version in facts.components.values())
    return NODE if facts.control_plane_upgrade or lags else ""


def needs_snapshot(situation: Situation) -> bool:
    """Only the host that begins the cluster's upgrade still has etcd as it was."""
    return verb(situation) == APPLY and not situation.facts.control_plane_upgrade


def recover(situation: Situation) -> Batch:
    """A power cut can lose a manifest, or empty a certificate that was being renewed."""
    return Batch(
        [
            step
            for name in situation.facts.files.lost
            for step in steps.named(
                f"put back {paths.KUBERNETES / name}",
                steps.copy(paths.BEFORE_UPGRADE / name, paths.KUBERNETES / name, mode=None),
            )
        ]
    )


def upgrade(situation: Situation) -> Batch:
    chosen = verb(situation)
    summary = f"kubeadm upgrade {chosen} to {situation.target}"
    return Batch(steps.named(summary, *_upgrade(situation, chosen))) if chosen else Batch()


def _upgrade(situation: Situation, chosen: str) -> Iterator[Step]:
    site, target, node_name = situation.site, situation.target, situation.host.node_name
    is_begun, rewritten = situation.facts.control_plane_upgrade, kubeadm.rewritten_components(site)
    yield from fetch.require(situation, [("kubeadm", target)])
    yield steps.wait_until_steady(node_name, seconds=5 if is_begun else 0)
    yield steps.annotate_runtime(node_name)
    if not is_begun:
        yield steps.remove(paths.BEFORE_UPGRADE)
        # The note of an upgrade that a restore gave up would count again once the folder is back.
        yield steps.note(control_plane_upgrade="")
        yield steps.step("control_plane.save_files")
    # These have been compared. Once the patches below are written, a later run could no longer do that.
    yield steps.note(control_plane_upgrade=chosen, control_plane_target=target, with_manifests=rewritten)
    # The kubelet's change only in the host's drained turn, which can be rolled back.
    yield from (steps.write(path, text, 0o600, shown=True) for path, text in pod_patches.pending(situation).items())
    document = kubeadm.upgrade_document(site, target, pod_patches.setting(situation))
    yield steps.write(paths.UPGRADE_CONFIG, render([document]), 0o600)
    arguments = [chosen, *([target.tag, "--yes"] if chosen == APPLY else []), f"--config={paths.UPGRADE_CONFIG}"]
    yield steps.step("control_plane.upgrade", program=str(fetch.staged("kubeadm", target)), arguments=arguments)
    yield steps.note(with_manifests=rewritten)
    yield steps.wait_until_steady(node_name)
    yield steps.note(control_plane_upgrade="")
    yield from map(steps.remove, (paths.BEFORE_UPGRADE, paths.UPGRADE_CONFIG))
