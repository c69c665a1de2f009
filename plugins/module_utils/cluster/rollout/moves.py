"""What the rules may see of the cluster, and the move that they answer with."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Collection, Iterable, Mapping, NamedTuple, Optional, Protocol, Sequence, Union

from ...release.versions import Version
from ..daemonsets import DaemonSet
from ..nodes import Pod
from ..serving.requests import Request
from .ledger import CLAIMED, Claim, Ledger, Notes, Progress
from .marks import MarkedNode, NodePatch
from .pods.attachments import Attached
from .pods.budgets import Budgets
from .pods.replicas import Replicas
from .pods.workloads import Workload
from .state import Caller, Rollout, Turn


class Sight(Protocol):
    """The cluster's state. A rule asks for no more than it needs, since each part costs a request."""

    def now(self) -> int:
        """By the API server's clock."""

    def ledger(self) -> Ledger: ...

    def nodes(self) -> Mapping[str, MarkedNode]:
        """Never older than the ledger. If another run has claimed a node since, this run's write fails."""

    def workloads_on(self, nodes: Collection[str]) -> Sequence[Workload]: ...

    def workloads_of(self, owners: Collection[str]) -> Sequence[Workload]:
        """By their `owner` or their `controller`."""

    def replicas(self, controller: str, custom_version: str) -> Replicas: ...

    def attached_volumes(self, node: str) -> Sequence[Attached]:
        """Those that no pod on it uses any more."""

    def attachers_with_no_node(self) -> Sequence[Workload]: ...

    def budgets(self) -> Budgets: ...

    def daemonsets(self) -> Sequence[DaemonSet]: ...

    def daemon_pods(self, nodes: Collection[str]) -> Sequence[Pod]:
        """At least those of the pod network's DaemonSets, and of ours."""

    def heartbeats(self, nodes: Collection[str]) -> Mapping[str, str]: ...

    def serving(self, nodes: Collection[str]) -> tuple[Sequence[Request], Mapping[str, str]]:
        """The requests for serving certificates that may be approved, and by node, why a kubelet lacks its own."""

    def static_pods(self) -> Sequence[Pod]: ...

    def server_version(self) -> Version: ...


class Eviction(NamedTuple):
    pod: Workload
    # None is the pod's own.
    grace_period: int | None
    bypasses_budgets: bool


class PodRestart(NamedTuple):
    pod: Pod


class NodeDeletion(NamedTuple):
    turn: Turn


class ProbeDisposal(NamedTuple):
    namespace: str


class CertificateApproval(NamedTuple):
    request: Request


class Retaint(NamedTuple):
    """Changes the value of a node's waiting taint, where None is no such taint. If it cannot, the move goes on."""

    node: str
    old: Optional[str]
    new: Optional[str]


class Absence(NamedTuple):
    """For the run's record: a workload was below its replicas. By the API server's clock."""

    node: str
    workload: str
    since: int
    until: int
    is_back: bool


Write = Union[CertificateApproval, NodePatch, Retaint, Eviction, PodRestart, NodeDeletion, ProbeDisposal]


@dataclass
class Move:
    """What to do next, in the order of the fields. If a write fails, the move is forgotten and decided anew."""

    caller: Caller
    # What the run knows once the writes have succeeded.
    rollout: Rollout
    # The whole ledger, to replace the one that was seen.
    claims: dict[str, Claim] | None = None
    # Written with the claims, in place of what was seen.
    progress: dict[str, Progress] | None = None
    notes: Notes | None = None
    writes: list[Write] = field(default_factory=list)
    lines: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    absences: list[Absence] = field(default_factory=list)
    # Why the run then stops.
    refusal: list[str] = field(default_factory=list)
    # The nodes whose probe is to be taken further.
    probed: list[str] = field(default_factory=list)
    # Whether pulls for the coming drains can begin now.
    looks_ahead: bool = False
    # What has to change before the next move.
    waiting: str | None = None

    def claim(self, now: int, rollout_id: str = "", stage: str = CLAIMED) -> Claim:
        expires = now + self.rollout.settings.kube_claim_timeout
        return Claim(self.caller.run, self.caller.holder, self.rollout.job, rollout_id, stage, expires)

    def noted(self, seen: Sight) -> Notes:
        return self.notes or seen.ledger().notes

    def present(self, *statuses: str) -> list[Turn]:
        return [turn for turn in self.rollout.with_status(*statuses) if turn.target.host not in self.caller.lost]

    def ask(self, errand: str, turns: Iterable[Turn], then: str) -> None:
        """The phase `then` follows when the turns' hosts have run the errand, or at once if there is none."""
        rollout = self.rollout
        rollout.errand_hosts = [turn.target.host for turn in turns if turn.target.host not in self.caller.lost]
        rollout.errand, rollout.phase = errand if rollout.errand_hosts else "", then
