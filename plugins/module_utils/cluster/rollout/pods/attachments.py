"""The volumes that are still attached to a drained node.

They are detached only after their pods have gone, and only once the kubelet has reported them unmounted. A host that
restarts before that keeps each from its pod's replacement, until the kubelet is back or six minutes have passed.
"""

from __future__ import annotations

from typing import Any, Callable, Iterable, Iterator, Mapping, NamedTuple, Sequence

from ....stamps import stamp_of
from ....wording import listed
from ...nodes import condition
from ..marks import MarkedNode
from .workloads import Workload, workloads_from

PATH = "/apis/storage.k8s.io/v1/volumeattachments"
# A pod can name these without a claim, and they are attached too.
_ATTACHED_INLINE = ("iscsi", "fc", "awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk", "vsphereVolume")

Raw = Mapping[str, Any]


class Attached(NamedTuple):
    name: str
    # It is unmounted, and its driver has been asked to detach it, but has said nothing yet.
    is_unanswered: bool = False
    # When that was asked, as the API server writes a time.
    asked_at: str = ""


def leaving(
    node: MarkedNode,
    attachments: Iterable[Raw],
    pods_on: Callable[[str], Iterable[Raw]],
    volume_of: Callable[[str, str], str],
) -> list[Attached]:
    """Leaves out those of pods that stay, such as a DaemonSet's. `volume_of` takes a claim's namespace and name."""
    own = [raw for raw in attachments if raw["spec"]["nodeName"] == node.name]
    if not own and not node.volumes:
        return []
    staying = [pod for pod in pods_on(node.name) if pod.get("status", {}).get("phase") not in ("Succeeded", "Failed")]
    kept = {volume_of(*claim) for pod in staying for claim in _claims(pod)}
    if any(kind in volume for pod in staying for volume in _volumes(pod) for kind in _ATTACHED_INLINE):
        kept.add("")
    # The Node's own list has a volume that no CSI driver attached, but does not say whose it is.
    return [_described(raw) for raw in own if _volume(raw) not in kept] or (
        [] if kept else list(map(Attached, node.volumes))
    )


def _volumes(pod: Raw) -> Sequence[Raw]:
    return pod["spec"].get("volumes") or ()


def _claims(pod: Raw) -> Iterator[tuple[str, str]]:
    namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
    for volume in _volumes(pod):
        if "persistentVolumeClaim" in volume:
            yield namespace, volume["persistentVolumeClaim"]["claimName"]
        elif "ephemeral" in volume:
            yield namespace, f"{name}-{volume['name']}"


def _volume(attachment: Raw) -> str:
    return str(attachment["spec"]["source"].get("persistentVolumeName", ""))


def _described(attachment: Raw) -> Attached:
    error = attachment.get("status", {}).get("detachError", {}).get("message")
    name = _volume(attachment) or attachment["metadata"]["name"]
    driver = ": ".join(filter(None, (attachment["spec"]["attacher"], error)))
    asked_at = attachment["metadata"].get("deletionTimestamp", "")
    return Attached(f"{name} ({driver})", bool(asked_at) and not error, asked_at)


def was_stuck_before(volume: Attached, cordoned_at: int) -> bool:
    """An hour, so that a run that follows a killed or stopped one still waits for that one's volumes."""
    return "" < volume.asked_at < stamp_of(cordoned_at - 3600)


def attachers_with_no_node(unscheduled: Iterable[Raw]) -> Iterator[Workload]:
    """Every CSI driver that attaches does so through the sidecar csi-attacher."""
    return workloads_from(
        pod
        for pod in unscheduled
        if condition(pod, "PodScheduled").get("reason") == "Unschedulable"
        and any("attacher" in container.get("image", "") for container in pod["spec"]["containers"])
    )


def named(attached: Mapping[str, Sequence[Attached]]) -> str:
    return listed([f"{volume.name} on {node}" for node, volumes in attached.items() for volume in volumes])


def outlasted(attached: Mapping[str, Sequence[Attached]], seconds: float) -> list[str]:
    return [
        f"The pods have left, but their volumes did not detach within {seconds:.0f} s (drain_timeout).",
        *(f"{node}: volume {each.name} is still attached." for node, found in attached.items() for each in found),
        "Look at `kubectl get volumeattachments` and at the storage driver's pods. Or raise drain_timeout, or set "
        "kube_drain_wait_for_volumes=false to go on with the volumes attached.",
    ]
