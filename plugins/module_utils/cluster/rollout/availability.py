"""Where every node stands: who is out of service and why, and so how much room each pool has."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Collection, Mapping, Sequence

from ...wording import listed
from .ledger import ACTING, CLAIMED, RESTARTING, Claim
from .marks import FAILED, MarkedNode
from .pods.budgets import Budgets
from .pods.workloads import Workload
from .settings import RolloutSettings
from .state import Caller, Target
from .waves import CONTROL_PLANE, Candidate, Room, Wave, plan_waves


def held_by_others(claims: Mapping[str, Claim], caller: Caller, now: int) -> dict[str, Claim]:
    """The claims of other runs that are alive, as far as can be told."""
    caller.ask_after({claim.run for claim in claims.values()})
    return {
        name: claim
        for name, claim in claims.items()
        if claim.run != caller.run and claim.expires > now and caller.alive.get(claim.run, True)
    }


@dataclass(frozen=True)
class Standing:
    nodes: Mapping[str, MarkedNode]
    claims: Mapping[str, Claim]
    # Those of the claims that other live runs hold.
    held: Mapping[str, Claim]
    # As in Rollout.
    left_to: Mapping[str, str] = field(default_factory=dict)

    def why_not_ours(self, name: str) -> str | None:
        """The gate shows that a node works. It cannot show that another job's change of its host is whole."""
        claim, marked = self.claims.get(name), self.nodes[name]
        acting = claim.job if claim and claim.stage in (ACTING, RESTARTING) else ""
        marking = (marked.failure or (None if claim else marked.cordon) or {}).get("job", "")
        job = acting if acting in self.left_to else marking
        if job not in self.left_to or name in self.held:
            return None
        return f"its {job} {'has failed' if marked.failure else 'is unfinished'}. Finish that with {self.left_to[job]}"

    def is_unfinished(self, name: str) -> bool:
        claim, marked = self.claims.get(name), self.nodes[name]
        return bool(marked.cordon or marked.failure or (claim and claim.stage != CLAIMED))

    def was_drained(self, name: str) -> bool:
        """Whether the turn that was left unfinished is one with a drain. Its rollback needs one too."""
        claim, marked = self.claims.get(name), self.nodes[name]
        if claim and claim.stage != CLAIMED:
            return claim.stage != RESTARTING
        return bool(marked.failure.get("drained", True) if marked.failure else marked.cordon)

    def needs_a_drain(self, target: Target) -> bool:
        """A host that has had its change is not taken out again, only to be judged."""
        if target.is_changed:
            return self.nodes[target.node].cordon is not None
        return target.drains or self.was_drained(target.node)

    def why_down(self, name: str) -> str | None:
        marked = self.nodes[name]
        if name in self.held:
            return f"claimed by {self.held[name].holder}"
        if marked.maintenance:
            return "in maintenance"
        if self.is_unfinished(name):
            return "left unfinished by an earlier run"
        if not marked.node.ready:
            return "NotReady"
        # A cordoned control-plane node still does its job.
        return "cordoned" if marked.node.cordoned and marked.pool != CONTROL_PLANE else None

    @property
    def down(self) -> list[str]:
        return [name for name in self.nodes if self.why_down(name)]

    def alone_in_service(self) -> set[str]:
        """The workers beside which their pool has no node in service."""
        in_service = [marked for name, marked in self.nodes.items() if not self.why_down(name)]
        sizes = Counter(marked.pool for marked in in_service)
        return {marked.name for marked in in_service if sizes[marked.pool] == 1 and marked.pool != CONTROL_PLANE}

    def ready_of(self, nodes: Mapping[str, RolloutSettings]) -> dict[str, RolloutSettings]:
        return {name: settings for name, settings in nodes.items() if self.nodes[name].node.ready}

    def lasting_outages(self, targets: Sequence[Target]) -> list[str]:
        """The nodes that will still be down when the targets that are down now have had their turn."""
        rolled = {target.node for target in targets}
        return [
            name
            for name, marked in self.nodes.items()
            if marked.maintenance
            or (marked.cordoned_by_operator and marked.pool != CONTROL_PLANE)
            or (name not in rolled and name not in self.held and self.why_down(name))
        ]

    def rooms(self, targets: Sequence[Target], down: Collection[str]) -> dict[str, Room]:
        sizes = Counter(marked.pool for marked in self.nodes.values())
        taken = Counter(self.nodes[name].pool for name in down)
        limits: dict[str, int] = {}
        for target in targets:
            limit = 1 if target.pool == CONTROL_PLANE else target.settings.most_unavailable(sizes[target.pool])
            limits[target.pool] = min(limit, limits.get(target.pool, limit))
        return {pool: Room(limit, limit - taken[pool]) for pool, limit in limits.items()}

    def waves(
        self,
        targets: Sequence[Target],
        rooms: Mapping[str, Room],
        pods: Sequence[Workload],
        budgets: Budgets,
        proven: Collection[str] = (),
        waiting: Collection[str] = (),
    ) -> list[Wave]:
        guarded = budgets.guarded(pods, {target.node: target.settings for target in targets if target.drains})
        candidates = [
            Candidate(
                name=target.node,
                pool=target.pool,
                zone=self.nodes[target.node].zone,
                down=self.why_down(target.node) is not None,
                unfinished=self.is_unfinished(target.node),
                failed=self.nodes[target.node].failure is not None,
                budgets=guarded.get(target.node, {}),
                waits=target.node in waiting,
                goes_last=target.goes_last,
                cost=target.cost,
            )
            for target in targets
        ]
        return plan_waves(candidates, rooms, {str(budget): budget.allowed for budget in budgets.all}, proven)

    def no_room(self, pool: str, room: Room, down: Collection[str], wanted: int = 1) -> str:
        named = listed(f"{name} ({self.why_down(name)})" for name in sorted(down) if self.nodes[name].pool == pool)
        if room.free > 0:
            if pool == CONTROL_PLANE:
                return f"Control-plane nodes go one at a time, and node names {wanted} of them. Name only one."
            return (
                f"kube_max_unavailable lets {room.limit} of the {pool} nodes be unavailable, and node names {wanted}"
                f"{named and ' beside ' + named}. Name fewer, or raise kube_max_unavailable."
            )
        if pool == CONTROL_PLANE:
            return f"Control-plane nodes go one at a time, and one is out already: {named}. Bring it back first."
        return (
            f"kube_max_unavailable lets {room.limit} of the {pool} nodes be unavailable, and no slot is left beside "
            f"{named}. Bring them back (a run that includes an unfinished node finishes it, and maintenance.yml ends a "
            "maintenance), remove them (remove-node.yml), or raise kube_max_unavailable."
        )

    def spareless_control_plane(self, changed: Collection[str]) -> list[str]:
        """A host in maintenance may be switched off at any moment, so no other may lose its API server or etcd."""
        return [
            f"{name}: it is {marked.maintenance}, so the control plane changes on no other host. "
            "End that first (maintenance.yml), or leave the control plane out with --limit."
            for name, marked in self.nodes.items()
            if marked.maintenance and marked.pool == CONTROL_PLANE and set(changed) - {name}
        ]

    def failures_outside(self, targets: Sequence[Target]) -> list[str]:
        """To put a failed node in maintenance is to say that the fault is its own."""
        rolled = {target.node for target in targets}
        return [
            f"{name} failed an earlier {marked.failure.get('job')} and has not passed the health gate since, so no "
            f"other node is taken out. Mend it and {remedy}, or remove it (remove-node.yml). "
            f"Its annotation {FAILED} says: {marked.failure.get('reason')}"
            for name, marked in self.nodes.items()
            if marked.failure and not marked.maintenance and name not in rolled and name not in self.held
            for playbook in [self.left_to.get(marked.failure.get("job", ""))]
            for remedy in [f"finish it with {playbook}" if playbook else "include it in the run"]
        ]
