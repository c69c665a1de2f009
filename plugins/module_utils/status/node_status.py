"""What the cluster knows of one node."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, List, Mapping, Optional

from ..cluster.nodes import Node
from ..cluster.rollout.marks import MarkedNode, cordon_writes
from ..cluster.rollout.state import MAINTENANCE
from ..errors import Refusal


@dataclass(frozen=True)
class Condition:
    type: str
    status: str
    reason: str = ""
    message: str = ""
    since: str = ""

    @property
    def is_bad(self) -> bool:
        """Every condition but Ready names a fault. A silent kubelet leaves all Unknown, which Ready already tells."""
        return self.status != "True" if self.type == "Ready" else self.status == "True"


@dataclass(frozen=True)
class Cordon:
    # The program that wrote it. Kubernetes records no user outside its audit log.
    by: str
    since: str = ""
    # The job of the rollout whose cordon it is; empty for anyone else's.
    job: str = ""


@dataclass(frozen=True)
class NodeStatus(MarkedNode):
    os_name: str = ""
    kernel: str = ""
    conditions: List[Condition] = field(default_factory=list)
    any_cordon: Optional[Cordon] = None
    # Why our annotations on it cannot be read.
    damage: str = ""
    network_problems: List[str] = field(default_factory=list)
    control_plane_problems: List[str] = field(default_factory=list)
    # The Secrets that its pods mount, as namespace/name. Only for Windows, which keeps them on disk.
    secrets: List[str] = field(default_factory=list)


def read_node(raw: Mapping[str, Any]) -> NodeStatus:
    try:
        marked, damage = MarkedNode.from_api(raw), ""
    except Refusal as refusal:
        marked, damage = MarkedNode(Node.from_api(raw)), str(refusal)
    status = raw.get("status", {})
    info = status.get("nodeInfo", {})
    return NodeStatus(
        **vars(marked),
        os_name=info.get("osImage", ""),
        kernel=info.get("kernelVersion", ""),
        conditions=list(map(_condition, status.get("conditions") or [])),
        any_cordon=_cordon(raw, marked) if marked.node.cordoned else None,
        damage=damage,
    )


def _condition(raw: Mapping[str, Any]) -> Condition:
    return Condition(*(raw.get(key) or "" for key in ("type", "status", "reason", "message", "lastTransitionTime")))


def _cordon(raw: Mapping[str, Any], marked: MarkedNode) -> Cordon:
    writers = cordon_writes(raw)
    job = str(marked.cordon.get("job") or "rollout") if marked.cordon else ""
    job = job or ("" if marked.cordoned_by_operator else MAINTENANCE)
    by = ", ".join(entry.get("manager", "") for entry in writers) or "an unknown program"
    return Cordon(by, writers[0].get("time", "") if writers else "", job)
