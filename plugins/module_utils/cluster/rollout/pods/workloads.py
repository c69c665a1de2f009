"""The pods that a drain moves."""

from __future__ import annotations

import math
import re
import sys
from typing import Any, Iterable, Iterator, Mapping, NamedTuple, Sequence

from ....durations import go_seconds
from ....stamps import seconds_of
from ...client import Client
from ...nodes import condition, is_moved_by_a_drain
from .scratch import SAFE_TO_EVICT, empty_dirs_with_data

DO_NOT_DISRUPT = "karpenter.sh/do-not-disrupt"
_BUILT_IN_GROUPS = ("", "apps", "batch")
_DEFAULT_GRACE_PERIOD = 30
# By the label with which it tells its ReplicaSets apart: a controller's kind, and its apiVersion if that is custom.
_TEMPLATE_HASH_LABELS = {
    "pod-template-hash": ("Deployment", ""),
    "rollouts-pod-template-hash": ("Rollout", "argoproj.io/v1alpha1"),
}
# A CronJob names each Job after the minute for which it was due.
_SCHEDULED_MINUTE = re.compile(r"-[0-9]{8}$")
_INDEX_FAILURES = "batch.kubernetes.io/job-index-failure-count"


class Workload(NamedTuple):
    namespace: str
    name: str
    node: str = ""
    # The controller, as namespace/Kind/name. Nothing replaces a pod that has none.
    owner: str = ""
    labels: Mapping[str, str] = {}
    ready: bool = True
    pending: bool = False
    deleting: bool = False
    # Those that are not known to be scratch.
    empty_dirs: Sequence[str] = ()
    uid: str = ""
    # Why it does not run, in the scheduler's or the kubelet's words.
    trouble: str = ""
    # What people call its workload: the Deployment, not the ReplicaSet.
    workload_name: str = ""
    # Whether its controller is a custom resource.
    operated: bool = False
    claims: Sequence[str] = ()
    mounts_host: bool = False
    grace_period: int = _DEFAULT_GRACE_PERIOD
    # When the grace period of a pod on its way out ends, by the API server's clock.
    grace_ends: float = 0
    # The annotation by which it asks not to be evicted, and until when.
    protection: str = ""
    protected_until: float = 0
    # How often its index of a Job has failed before.
    index_failures: int = 0
    # The Deployment above its ReplicaSet, as namespace/Kind/name.
    rolled_by: str = ""
    # The apiVersion of `controller`, where that is a custom resource.
    custom_version: str = ""
    # As the API writes them. The first is by the API server's clock, and the second by the node's.
    created: str = ""
    ready_since: str = ""
    restarts: int = 0

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def workload(self) -> str:
        return f"{self.namespace}/{self.workload_name or self.name}"

    @property
    def controller(self) -> str:
        """What says how many replicas there are to be. It stays the same when a new revision is rolled out."""
        return self.rolled_by or self.owner

    @property
    def names(self) -> tuple[str, ...]:
        """Those by which a setting may name it."""
        return self.workload_name, self.owner.rpartition("/")[2], self.name

    @property
    def peer_group(self) -> str:
        """Shared with the pods that may take over from it. Some operators give each pod a resource of its own."""
        return self.owner.rpartition("/")[0] if self.operated else self.owner

    @property
    def is_of_a_job(self) -> bool:
        return "/Job/" in self.owner

    @property
    def is_replaced_when_evicted(self) -> bool:
        # A Job may be complete by the time that anyone looks.
        return bool(self.owner) and not self.is_of_a_job

    @property
    def is_stateful(self) -> bool:
        return self.operated or bool(self.claims) or self.mounts_host or "/StatefulSet/" in self.owner


def workloads_from(raws: Iterable[Mapping[str, Any]]) -> Iterator[Workload]:
    """Leaves out what stays on a drained node."""
    # Replicas share what they have in common, which halves the memory and the time.
    shared: dict[Any, Any] = {}
    for raw in raws:
        metadata, spec, status = raw["metadata"], raw["spec"], raw.get("status", {})
        namespace, phase, owner = metadata["namespace"], status.get("phase"), _controller(metadata)
        labels, kind = metadata.get("labels") or {}, owner.get("kind", "")
        if not is_moved_by_a_drain(namespace, metadata["name"], labels, kind, phase):
            continue
        replica = (namespace, owner.get("apiVersion"), kind, owner.get("name"), *labels.items())
        if replica not in shared:
            owner_name = f"{namespace}/{kind}/{owner['name']}" if owner else ""
            above = _workload_of(namespace, owner, labels)
            shared[replica] = (namespace, owner_name, labels, is_custom_resource(owner), *above)
        namespace, owner_name, labels, operated, workload_name, rolled_by, custom_version = shared[replica]
        readiness, grace_ends = condition(raw, "Ready"), metadata.get("deletionTimestamp")
        ready = readiness.get("status") == "True"
        volumes = spec.get("volumes")
        pod = Workload(
            namespace,
            metadata["name"],
            sys.intern(spec.get("nodeName", "")),
            owner_name,
            labels,
            ready,
            pending=phase == "Pending",
            deleting=grace_ends is not None,
            empty_dirs=empty_dirs_with_data(raw, (workload_name, _group(owner))) if volumes else (),
            uid=metadata.get("uid", ""),
            trouble="" if ready else _trouble(raw),
            workload_name=workload_name,
            operated=operated,
            claims=_claims(volumes) if volumes else (),
            mounts_host=bool(volumes) and any("hostPath" in volume for volume in volumes),
            grace_period=spec.get("terminationGracePeriodSeconds", _DEFAULT_GRACE_PERIOD),
            grace_ends=seconds_of(grace_ends) if grace_ends else 0,
            rolled_by=rolled_by,
            custom_version=custom_version,
            created=metadata.get("creationTimestamp") or "",
            ready_since=(readiness.get("lastTransitionTime") or "") if ready else "",
            restarts=sum([each.get("restartCount", 0) for each in status.get("containerStatuses") or ()]),
        )
        yield _with_annotations(pod, metadata["annotations"], status) if metadata.get("annotations") else pod


def is_custom_resource(reference: Mapping[str, Any]) -> bool:
    return _group(reference) not in _BUILT_IN_GROUPS


def _group(reference: Mapping[str, Any]) -> str:
    return str(reference.get("apiVersion", "")).rpartition("/")[0]


def _controller(metadata: Mapping[str, Any]) -> Mapping[str, Any]:
    owners: Sequence[Mapping[str, Any]] = metadata.get("ownerReferences") or ()
    for owner in owners:
        if owner.get("controller"):
            return owner
    return {}


def _workload_of(namespace: str, owner: Mapping[str, Any], labels: Mapping[str, str]) -> tuple[str, str, str]:
    """A pod's workload_name, rolled_by and custom_version."""
    name: str = owner.get("name", "")
    for key, (kind, version) in _TEMPLATE_HASH_LABELS.items():
        if key in labels and name.endswith(f"-{labels[key]}"):
            name = name[: -len(labels[key]) - 1]
            return name, f"{namespace}/{kind}/{name}", version
    name = _SCHEDULED_MINUTE.sub("", name) if owner.get("kind") == "Job" else name
    return name, "", owner["apiVersion"] if is_custom_resource(owner) else ""


def _claims(volumes: Iterable[Mapping[str, Any]]) -> tuple[str, ...]:
    return tuple([v["persistentVolumeClaim"]["claimName"] for v in volumes if "persistentVolumeClaim" in v])


def _with_annotations(pod: Workload, annotations: Mapping[str, str], status: Mapping[str, Any]) -> Workload:
    if annotations.get(_INDEX_FAILURES, "").isdecimal():
        pod = pod._replace(index_failures=int(annotations[_INDEX_FAILURES]))
    if annotations.get(SAFE_TO_EVICT) == "false":
        return pod._replace(protection=SAFE_TO_EVICT, protected_until=math.inf)
    # It is true, or a length of time from the pod's start. Karpenter ignores anything else.
    wish = annotations.get(DO_NOT_DISRUPT, "")
    length = math.inf if wish == "true" else go_seconds(wish)
    if not length:
        return pod
    start = seconds_of(status["startTime"]) if status.get("startTime") else math.inf
    return pod._replace(protection=DO_NOT_DISRUPT, protected_until=start + length)


def _trouble(raw: Mapping[str, Any]) -> str:
    status = raw.get("status", {})
    containers = [*(status.get("initContainerStatuses") or ()), *(status.get("containerStatuses") or ())]
    states = [container.get("state", {}) for container in containers]
    waiting = next((state["waiting"].get("reason", "") for state in states if "waiting" in state), "")
    return str(condition(raw, "PodScheduled").get("message") or waiting)


def all_pods(client: Client) -> Iterator[dict[str, Any]]:
    return client.items("/api/v1/pods")


def read_workloads(client: Client) -> list[Workload]:
    return list(workloads_from(all_pods(client)))
