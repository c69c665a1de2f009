"""The plan's lines for a control plane's settings, and what is fetched ahead of them."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils.release.differences import KUBEADM_PATCHES_PROXY
from ..executor.steps import Step
from ..fleet.host import CONTROL_PLANE, LIVE
from ..linux import steps
from ..linux.difference import Difference
from ..linux.plans import fetch
from ..linux.situation import Situation
from . import documents, drift, pod_patches
from .drift import Change
from .hand_edits.preview import without_upgrade
from .hand_edits.remedies import masked


def differences(situation: Situation) -> Iterator[Difference]:
    """They have no steps, since a host's changes are made, and put back, as one: see plans/change.py."""
    if situation.state.control_plane_change:
        yield Difference("put back what an interrupted change of the control plane left", CONTROL_PLANE)
    found = drift.changes(situation)
    if not found and drift.lacks_record(situation):
        noting = steps.note(control_plane=drift.record(situation, documents.to_be(situation)))
        yield Difference("note which of the control plane's settings are set", LIVE, [noting])
    for number, change in enumerate(found):
        files = pod_patches.of_target(pod_patches.pending(situation), change.part)
        yield Difference(
            summary(situation, change),
            CONTROL_PLANE,
            staging=[] if number else list(_staging(situation, found)),
            rewrites=files if change.subject == drift.PATCHES else {},
        )


def warnings(situation: Situation) -> Iterator[str]:
    is_upgraded = situation.host.needs_control_plane_upgrade
    pending = pod_patches.pending(situation) if drift.is_compared(situation) and not is_upgraded else {}
    if pod_patches.of_target(pending, "kubeproxydaemonset"):
        yield (
            "The patches for kubeproxydaemonset in kubeadm_patches have changed. kubeadm applies them only when it "
            f"upgrades the control plane, to {KUBEADM_PATCHES_PROXY.first.minor_line} or later."
        )


def summary(situation: Situation, change: Change) -> str:
    if change.part in drift.CERTIFICATES:
        return f"certificate {change.part}.crt: {'add' if change.new else 'remove'} {change.new or change.old}"
    part = "CoreDNS, whose Deployment kubeadm writes anew" if change.part == drift.COREDNS else change.part
    if change.subject == drift.PATCHES:
        return f"{part}: bring in line with kubeadm_patches"
    name = change.subject.split()[-1].lstrip("-")
    scrub = situation.site.scrubber.text
    old, new = ("unset" if value is None else scrub(masked(value, name)) for value in (change.old, change.new))
    return f"{part}: {change.subject} {old} -> {new}"


def _staging(situation: Situation, found: list[Change]) -> Iterator[Step]:
    """An upgrade brings its own kubeadm and images."""
    if situation.host.needs_control_plane_upgrade:
        yield steps.routine(steps.note(control_plane=drift.record_ahead(situation)))
        return
    release, program = documents.running_release(situation), documents.running_kubeadm(situation)
    if program == fetch.staged("kubeadm", release.upstream):
        yield from fetch.download(situation, [("kubeadm", release.upstream)])
    if any(change.subject.startswith(drift.IMAGE) for change in found):
        given = documents.host_documents(situation, release, without_upgrade(situation))
        pulling = steps.pull_images(program, given)
        yield from list(fetch.import_images(situation)) or steps.named("pull the control plane's images", pulling)
