"""The pod by which a kubelet is asked to pull, the Job that ends it, and what the kubelet answers."""

from __future__ import annotations

import hashlib
from typing import Any, Mapping, NamedTuple, Sequence

from ... import names
from ...image_names import as_listed
from ...stamps import created
from ..restricted import security_contexts
from .residents import NOT_PULLED, Json, Template

# The kubelet pulls a container's image, and then fails to work out its configuration. So no container is ever made.
# A command that does not exist would not be enough: on Windows, the image's services start before the command does.
_PULLED = "CreateContainerConfigError"
_COPIED = ("serviceAccountName", "imagePullSecrets", "runtimeClassName", "nodeSelector", "tolerations")
_NO_SIDECARS = {"sidecar.istio.io/inject": "false", "kuma.io/sidecar-injection": "disabled"}
_NOTES = {
    "linkerd.io/inject": "disabled",
    "consul.hashicorp.com/connect-inject": "false",
    "kubernetes.io/description": f"{names.COLLECTION} pulls these images ahead of a drain. No container will start.",
}


def access(template: Template) -> dict[str, Any]:
    """What lets the workload's own pods reach their registry and stay on their node."""
    return {key: template.spec[key] for key in _COPIED if key in template.spec}


def pull_pod(
    token: str, node: str, system: str, template: Template, images: Sequence[str], asks: Mapping[str, str], seconds: int
) -> dict[str, Any]:
    """It meets the Pod Security level `restricted`."""
    digest = hashlib.sha256(repr((token, node, images)).encode()).hexdigest()
    name = names.PULL_PREFIX + digest[:16]
    container: dict[str, Any] = {
        "imagePullPolicy": "IfNotPresent",
        "command": [f"/{name}"],
        "env": [{"name": "NEVER_SET", "valueFrom": {"configMapKeyRef": {"name": name, "key": "never-set"}}}],
        "resources": {"requests": dict(asks), "limits": dict(asks)},
    }
    security, confinement = security_contexts(system)
    container.update(confinement)
    spec = {
        **access(template),
        # With no scheduler involved, a cordon does not keep the pod away, and no other pod is preempted for it.
        "nodeName": node,
        "os": {"name": system},
        "restartPolicy": "Never",
        "activeDeadlineSeconds": seconds,
        "terminationGracePeriodSeconds": 0,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "securityContext": security,
        "containers": [{**container, "name": f"image-{n}", "image": image} for n, image in enumerate(images)],
    }
    # A webhook may change the images' names in the spec.
    notes = {**_NOTES, names.PULL_IMAGES_ANNOTATION: " ".join(images)}
    labels = {names.PULL_LABEL: token, **_NO_SIDECARS}
    metadata = {"name": name, "namespace": template.namespace, "labels": labels, "annotations": notes}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}


def timer(token: str, pod: Json, seconds: int) -> dict[str, Any]:
    """A Job that runs nothing. At its deadline the cluster deletes it, and with it the pods that it owns."""
    spec = {
        "parallelism": 0,
        "activeDeadlineSeconds": seconds,
        "ttlSecondsAfterFinished": 0,
        "template": {"spec": pod["spec"]},
    }
    metadata = {"name": names.PULL_PREFIX + token, "labels": {names.PULL_LABEL: token}}
    return {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": spec}


def owned_by(job: Json, pod: Json) -> dict[str, Any]:
    """Not as its controller, since the Job would then let go of a pod that it has not made."""
    owner = {"apiVersion": "batch/v1", "kind": "Job", **{key: job["metadata"][key] for key in ("name", "uid")}}
    return {**pod, "metadata": {**pod["metadata"], "ownerReferences": [owner]}}


def could_run(asked: Json, admitted: Json) -> bool:
    """Whether admission has added a container, or taken from one what keeps it from starting."""
    own, spec = asked["spec"]["containers"][0], admitted["spec"]
    is_as_asked = len(spec["containers"]) == len(asked["spec"]["containers"]) and all(
        found.get("command") == own["command"] and own["env"][0] in found.get("env", ()) for found in spec["containers"]
    )
    return bool(spec.get("initContainers")) or not is_as_asked


class Pull(NamedTuple):
    """A pod of ours, as the cluster has it."""

    namespace: str
    name: str
    node: str
    images: Sequence[str]
    token: str = ""
    uid: str = ""
    since: int = 0
    is_taken_up: bool = True
    pulled: Sequence[str] = ()
    # By image, in the kubelet's words.
    failed: Mapping[str, str] = {}

    @classmethod
    def from_api(cls, raw: Json) -> Pull:
        metadata, status = raw["metadata"], raw.get("status", {})
        images = list(map(as_listed, metadata.get("annotations", {}).get(names.PULL_IMAGES_ANNOTATION, "").split()))
        states = {found["name"]: found.get("state", {}) for found in status.get("containerStatuses") or ()}
        pulled, failed = [], {}
        for number, image in enumerate(images):
            waiting = states.get(f"image-{number}", {}).get("waiting", {})
            if waiting.get("reason") == _PULLED:
                pulled.append(image)
            elif waiting.get("reason") in NOT_PULLED:
                failed[image] = waiting.get("message") or waiting["reason"]
            elif status.get("phase") == "Failed":
                failed[image] = status.get("message") or status.get("reason") or "its pod has failed"
        place = metadata["namespace"], metadata["name"], raw["spec"].get("nodeName", "")
        token, is_taken_up = metadata["labels"][names.PULL_LABEL], "startTime" in status
        return cls(*place, images, token, metadata["uid"], created(raw), is_taken_up, pulled, failed)

    @property
    def is_over(self) -> bool:
        return len(self.pulled) + len(self.failed) >= len(self.images)
