"""What one run knows of its rollout, handed from step to step. What another run needs is in the cluster."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Dict, List, Optional

from ...release.versions import Version
from ..probe.state import Probe, Setup
from .settings import RolloutSettings

# Where a node's turn stands.
WAITING = "waiting"
DRAINED = "drained"
PASSED = "passed"
# Its action or the gate failed, and it is to be rolled back.
REJECTED = "rejected"
ROLLED_BACK = "rolled back"
FAILED = "failed"
# Its drain was given up before its host was touched.
SPARED = "spared"

# The nodes that the probe gates.
NO_NODE, CANARIES, EVERY_NODE = "none", "canaries", "every"


@dataclass
class Target:
    host: str
    node: str
    pool: str = ""
    # The kubelet's version that the gate demands; None for any.
    version: Optional[Version] = None
    # False when the host has nothing to change, and is here only because a run left its node unfinished.
    needed: bool = True
    # Whether the Node showed another version when this run was planned.
    was_behind: bool = False
    settings: RolloutSettings = field(default_factory=RolloutSettings)
    # What it gets that one node must try alone first.
    novelties: List[str] = field(default_factory=list)
    # Whether the run joins it again first. Its turn then waits for its own pool's, even if it is unfinished.
    rejoins: bool = False


@dataclass
class Turn:
    target: Target
    rollout_id: str
    # Whether an earlier run may have changed the host, so that only the gate can put the node back in service.
    touched: bool = False
    status: str = WAITING
    # What failed, first to last.
    troubles: List[str] = field(default_factory=list)
    # The uids of the pods to evict; None until the node is cordoned.
    pods: Optional[List[str]] = None
    # The Node that was cordoned.
    node_uid: str = ""
    # The probe's checks that did not pass before the node was touched, with their outcomes; None until that is known.
    baseline: Optional[Dict[str, str]] = None
    # Whether the probe ran then. If not, an empty baseline does not mean that all was well.
    was_probed: bool = False
    # In this run or an earlier one. Only the probe can then put the node back in service.
    failed_probe: bool = False


@dataclass
class Wait:
    """What a step remembers while it waits. Times are seconds, each measured on one clock."""

    spent: float = 0.0
    # For how long the API server has been away during this step.
    outage: float = 0.0
    # Each node's heartbeat as the gate first saw it.
    heartbeats: Dict[str, str] = field(default_factory=dict)
    pods_restarted: bool = False
    # By host, what the health gate found, kept while the probe runs; and the outage up to then.
    health: Optional[Dict[str, List[str]]] = None
    health_outage: float = 0.0
    probe: Optional[Probe] = None
    # The API server's last refusal to evict each pod.
    refusals: Dict[str, str] = field(default_factory=dict)
    # What `spent` was at the drain's last look, and when it last asked for evictions that a budget forbids.
    counted: float = 0.0
    last_asked: Optional[float] = None


@dataclass
class Rollout:
    job: str
    pending: List[Target] = field(default_factory=list)
    turns: List[Turn] = field(default_factory=list)
    done: List[Target] = field(default_factory=list)
    # Whether the nodes are leaving the cluster. They then make one wave, whatever kube_max_unavailable says.
    for_good: bool = False
    # Nodes that an interrupted removal deleted before it could give up its claims on them.
    deleted: List[str] = field(default_factory=list)
    # The settings of the run as a whole.
    settings: RolloutSettings = field(default_factory=RolloutSettings)
    wave_number: int = 0
    waves_left: int = 0
    is_canary: bool = False
    proven_pools: List[str] = field(default_factory=list)
    probe_scope: str = NO_NODE
    probe_setup: Setup = field(default_factory=Setup)
    # The pools whose canary the probe is through with.
    probed_pools: List[str] = field(default_factory=list)
    # For each controller that lost a pod to this wave, how many ready pods it had before.
    evicted: Dict[str, int] = field(default_factory=dict)
    # Why the run ends with this wave.
    stop: List[str] = field(default_factory=list)
    wait: Wait = field(default_factory=Wait)

    def with_status(self, *statuses: str) -> list[Turn]:
        return [turn for turn in self.turns if turn.status in statuses]


@dataclass(frozen=True)
class Caller:
    """What only the controller knows."""

    run: str
    holder: str = ""
    # For other runs of the same controller: whether their process is alive.
    alive: Dict[str, bool] = field(default_factory=dict)
    # The pools that this part of the playbook rolls.
    pools: List[str] = field(default_factory=list)
    # Hosts of the wave that cannot be reached, or that Ansible dropped for a failure in a user's tasks.
    lost: List[str] = field(default_factory=list)
    # By host: why its action, or its rollback, failed.
    failures: Dict[str, str] = field(default_factory=dict)
    # By host: the version that a rollback restored, and the failed kubelet's last lines.
    restored: Dict[str, Optional[Version]] = field(default_factory=dict)
    logs: Dict[str, str] = field(default_factory=dict)
