"""The cluster that pods are judged against: the live one, or without one, any that this collection could build."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Dict, Iterable, List, Mapping, Optional

from .. import names
from ..cluster.nodes import Node
from ..cluster.scheduling import Toleration
from ..release.releases import SERVER_BUILDS
from ..release.versions import Version
from .fields import Field

LINUX, WINDOWS = "linux", "windows"
ARCHITECTURE_LABELS = ("kubernetes.io/arch", "beta.kubernetes.io/arch")


def tolerations_in(listed: Field) -> list[Toleration]:
    return [Toleration(*(item[key].text for key in ("key", "operator", "value", "effect"))) for item in listed]


@dataclass(frozen=True)
class RuntimeClass:
    handler: str = ""
    node_selector: Dict[str, str] = field(default_factory=dict)
    tolerations: List[Toleration] = field(default_factory=list)

    @classmethod
    def from_api(cls, raw: Mapping[str, Any]) -> RuntimeClass:
        scheduling = Field(raw)["scheduling"]
        return cls(
            Field(raw)["handler"].text, scheduling["nodeSelector"].texts, tolerations_in(scheduling["tolerations"])
        )

    @property
    def is_hyperv(self) -> bool:
        return self.handler.startswith(names.HYPERV_HANDLER)


def _our_class(handler: str, selector: Mapping[str, str]) -> RuntimeClass:
    toleration = Toleration("os", "Equal", WINDOWS, "NoSchedule")
    return RuntimeClass(handler, {names.OS_LABEL: WINDOWS, **selector}, [toleration])


def _our_classes() -> dict[str, RuntimeClass]:
    return {
        "windows": _our_class(names.PROCESS_HANDLER, {}),
        "windows-hyperv": _our_class(names.HYPERV_HANDLER, {names.HYPERV_LABEL: "true"}),
        **{
            f"windows-{year}": _our_class(names.PROCESS_HANDLER, {names.WINDOWS_BUILD_LABEL: f"10.0.{build}"})
            for build, year in SERVER_BUILDS.items()
        },
    }


@dataclass(frozen=True)
class Fleet:
    # None without a cluster.
    nodes: Optional[List[Node]] = None
    runtime_classes: Dict[str, RuntimeClass] = field(default_factory=_our_classes)
    version: Optional[Version] = None
    # None where that is unknown.
    has_gmsa_webhook: Optional[bool] = None
    # Of the questions that were put to the admission policy, those that it said no to.
    refused_trials: List[str] = field(default_factory=list)

    @property
    def is_live(self) -> bool:
        return self.nodes is not None

    def with_classes_of(self, manifests: Iterable[Mapping[str, Any]]) -> Fleet:
        """Files may bring the RuntimeClasses that their pods name."""
        brought = {
            Field(manifest)["metadata"]["name"].text: RuntimeClass.from_api(manifest)
            for manifest in manifests
            if manifest.get("kind") == "RuntimeClass"
        }
        brought.pop("", None)
        return replace(self, runtime_classes={**self.runtime_classes, **brought})


def assumed_nodes(further_builds: Iterable[int] = ()) -> list[Node]:
    """One Linux node, and one Windows node of each build, as they first register."""
    windows = {**dict.fromkeys(names.OS_LABELS, WINDOWS), **dict.fromkeys(ARCHITECTURE_LABELS, "amd64")}
    taints = [names.WINDOWS_TAINT]
    return [
        Node("", LINUX, labels=dict.fromkeys(names.OS_LABELS, LINUX)),
        *(
            Node("", WINDOWS, labels={**windows, names.WINDOWS_BUILD_LABEL: f"10.0.{build}"}, taints=taints)
            for build in sorted({*SERVER_BUILDS, *further_builds})
        ),
    ]
