"""Finds the pod templates in Kubernetes objects."""

from __future__ import annotations

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Iterator, Mapping

from .fields import Field
from .findings import shown

_API_GROUPS = ("", "apps", "batch", "extensions")
API_VERSIONS = {
    **dict.fromkeys(("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet"), "apps/v1"),
    **dict.fromkeys(("CronJob", "Job"), "batch/v1"),
    **dict.fromkeys(("ReplicationController", "PodTemplate", "Pod"), "v1"),
}
_KINDS = {kind.lower(): kind for kind in API_VERSIONS}
_TEMPLATE_AT = {"Pod": (), "PodTemplate": ("template",), "CronJob": ("spec", "jobTemplate", "spec", "template")}


def plain_kind(written: str) -> str:
    """A kind's letters in lower case, so that a slip in it does not hide the object from the check."""
    return re.sub("[^a-z]", "", unicodedata.normalize("NFKC", written).lower())


@dataclass(frozen=True)
class Template:
    """A pod, or the template for one, with the object that holds it."""

    owner: Field
    pod: Field
    kind: str
    source: str = ""
    is_custom: bool = False

    @property
    def name(self) -> str:
        metadata = self.owner["metadata"]
        # A name of digits alone is a number in YAML.
        written = metadata["name"].value or metadata["generateName"].value
        return shown(f"{self.kind}/{written if isinstance(written, (str, int)) else '(unnamed)'}")

    @property
    def namespace(self) -> str:
        return self.owner["metadata"]["namespace"].text

    @property
    def is_admitted(self) -> bool:
        """A pod that was read from the cluster has passed the API server, and holds what its RuntimeClass added."""
        return self.kind == "Pod" and not self.source

    @cached_property
    def spec(self) -> Field:
        return self.pod["spec"]

    @cached_property
    def containers(self) -> list[Field]:
        return [item for key in ("initContainers", "containers", "ephemeralContainers") for item in self.spec[key]]

    @cached_property
    def contexts(self) -> list[Field]:
        """The pod's securityContext, then each container's."""
        return [holder["securityContext"] for holder in (self.spec, *self.containers)]

    def effective(self, container: Field, *keys: str) -> Field:
        """A setting of the container's securityContext, or else of the pod's."""
        own, inherited = container["securityContext"], self.spec["securityContext"]
        for key in keys:
            own, inherited = own[key], inherited[key]
        return inherited if inherited.is_set and not own.is_set else own

    @cached_property
    def is_host_process(self) -> bool:
        return any(self.effective(item, "windowsOptions", "hostProcess").is_true for item in self.containers)


def templates_in(manifest: Mapping[str, Any], source: str = "") -> Iterator[Template]:
    """`source` is the file, and empty for an object of the live cluster."""
    owner = Field(manifest)
    written, group = owner["kind"].text, owner["apiVersion"].text.rpartition("/")[0]
    kind = _KINDS.get(plain_kind(written))
    if kind and group.strip().lower() in _API_GROUPS:
        pod = owner
        for key in _TEMPLATE_AT.get(kind, ("spec", "template")):
            pod = pod[key]
        yield Template(owner, pod, kind, source)
    else:
        yield from (Template(owner, pod, written, source, is_custom=True) for pod in _embedded(owner["spec"]))


def _embedded(field: Field) -> Iterator[Field]:
    """Custom resources keep pod templates anywhere, by convention under a key such as template or podTemplate."""
    for item in field:
        yield from _embedded(item)
    for name in field.names:
        inner = field[name]
        if name.lower().endswith("template") and isinstance(inner["spec"]["containers"].value, list):
            yield inner
        else:
            yield from _embedded(inner)
