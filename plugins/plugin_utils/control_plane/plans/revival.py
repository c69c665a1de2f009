"""Brings back a control plane whose certificates have expired. It needs no cluster, and only goes forward.

No host can work before most of etcd's members do, so every host `start`s before any waits in `finish`.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from ....module_utils.errors import refuse_if_any
from ....module_utils.linux import files, kubelet, paths
from ....module_utils.linux.state import Renewed, Revival
from ...executor.steps import Batch, Step
from ...fleet.host import OUTAGE, PlanStep
from ...linux import steps
from ...linux.situation import RENEW, REPAIRS, Situation, credentials_of
from ..lifetimes import Lifetimes
from . import change, renewal

# A component that nobody can reach has no requests to finish.
_GRACE = 5


def job_steps(situation: Situation) -> list[PlanStep]:
    lines = [*start(situation).lines, *change.put_back(situation).lines]
    unfinished = ["finish an interrupted revival"] * bool(situation.state.revival)
    return [PlanStep(line, OUTAGE) for line in lines or unfinished]


def problems(situation: Situation) -> Iterator[str]:
    """Also those of the renewal that follows, so that all are known before anything changes."""
    own = Lifetimes(situation)
    yield from own.obstacles(own.leaves)
    if own.external_etcds and own.external_etcds.expires <= own.now:
        yield own.about_external_etcd()
    if _names(situation) and _kubelet_has_lapsed(situation) and not _rotates(situation):
        yield (
            "Its kubelet's certificate has expired too, and with rotateCertificates off it starts no static pod before "
            f"an API server has answered. Set `rotateCertificates: true` in {paths.KUBELET_CONFIG}, then run again."
        )


def start(situation: Situation) -> Batch:
    own, names, node_name = Lifetimes(situation), _names(situation), _node_name(situation)
    components, needs_certificate = own.stopped_by(names), _kubelet_needs_certificate(situation)
    if not names and not needs_certificate:
        return Batch()
    planned = [steps.note(revival=Revival(node_name, names))]
    is_whole = names == list(own.leaves) and components == own.components
    components += own.others_that_mount(list(map(str, own.files(names))))
    if names:
        refuse_if_any(own.obstacles(names))
        restart = f", and restart {', '.join(components)}" * bool(components)
        what = "the expired certificates" if names == list(own.leaves) else f"the expired {', '.join(names)}"
        planned += steps.named(f"renew {what}{restart}", *_replace(situation, names, components))
    if needs_certificate:
        cause = REPAIRS[RENEW] if _kubelet_has_lapsed(situation) else "give the kubelet a certificate that it renews"
        planned += steps.named(cause, _bootstrap(waits=False))
    elif components:
        # It waits up to five minutes before it starts a container again that keeps failing.
        planned.append(steps.restart_kubelet())
    renewed = Renewed(own.now, own.seconds) if is_whole else situation.state.renewed
    planned.append(steps.note(revival=Revival(node_name), renewed=renewed))
    return Batch(planned, always=[steps.remove(paths.REVIVAL)])


def finish(situation: Situation) -> Batch:
    if not situation.state.revival:
        return Batch()
    return Batch(
        [
            steps.routine(steps.step("control_plane.wait_until_answering")),
            # A kubelet that has asked in vain waits before it asks again, and gives up after five minutes.
            *[_bootstrap(waits=True)] * _kubelet_has_lapsed(situation),
            steps.wait_until_running(situation.state.revival.node_name),
            steps.note(revival=None),
        ]
    )


def _names(situation: Situation) -> list[str]:
    """A revival that was cut short may have left a key without its certificate."""
    own, begun = Lifetimes(situation), situation.state.revival
    names = [name for name in own.leaves if name in own.expired or (begun and name in begun.names)]
    return list(own.leaves) if names and own.stopped_by(names) == own.components else names


def _node_name(situation: Situation) -> str:
    """The kubelet's certificate says it, but is gone until the kubelet has its new one."""
    return situation.state.revival.node_name if situation.state.revival else situation.host.node_name


def _replace(situation: Situation, names: list[str], components: list[str]) -> Iterator[Step]:
    signing, replaced = renewal.sign(situation, names, paths.REVIVAL)
    yield signing
    for path in replaced:
        yield steps.step("files.mirror", source=str(files.below(paths.REVIVAL, Path(path))), path=path)
    yield steps.step("control_plane.stop_pods", node_name=_node_name(situation), components=components, grace=_GRACE)


def _bootstrap(*, waits: bool) -> Step:
    """No token can be made before the API server runs, which takes the kubelet. So it asks as the administrator."""
    return steps.step("node.renew_certificate", bootstrap=None, waits=waits)


def _kubelet_has_lapsed(situation: Situation) -> bool:
    facts = situation.facts
    return facts.has_kubeconfig and not credentials_of(facts, None, facts.clock).usable


def _kubelet_needs_certificate(situation: Situation) -> bool:
    """One that is embedded in kubelet.conf is never renewed, and the kubelet will not start once it has expired."""
    is_embedded = situation.facts.has_kubeconfig and not situation.facts.has_own_certificate
    return _kubelet_has_lapsed(situation) or (is_embedded and _rotates(situation))


def _rotates(situation: Situation) -> bool:
    facts = situation.facts
    has_flag = any("--rotate-certificates" in flags for flags in facts.kubelet_flags.values())
    return has_flag or kubelet.scalar(facts.kubelet_config, "rotateCertificates") == "true"
