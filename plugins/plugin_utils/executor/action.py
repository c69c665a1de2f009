"""What the action plugins of both systems share: plan from a reading of the host, carry the plan out, and report it."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import Any, Generic, Protocol, TypeVar

from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.errors import Refusal
from ...module_utils.records import load
from ...module_utils.release.downloads import without_credentials
from ..fleet.host import FileChange
from ..inventory.variables import with_planned_version
from ..playbook.action import Action
from .steps import Batch, Outcome

_MOST_REPLANS = 3


class KnowsFiles(Protocol):
    def file_change(self, path: str, wanted: str) -> FileChange: ...


Situation = TypeVar("Situation", bound=KnowsFiles)


class HostAction(Action, Generic[Situation]):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # What the task returns even if it fails.
        self.report: dict[str, Any] = {"changed": False, "changes": []}
        self._diffs: list[dict[str, str]] = []

    @abstractmethod
    def act(self) -> dict[str, Any]: ...

    @abstractmethod
    def situation(self) -> Situation:
        """From the newest reading there is."""

    @abstractmethod
    def send(self, plan: Batch, *, only_reads: bool = False) -> Outcome:
        """One remote process. An error comes with its remedy."""

    def work(self) -> dict[str, Any]:
        self.variables = with_planned_version(self.variables, self._templar)
        try:
            result = self.act()
        except Refusal as refusal:
            result = self.failure(refusal)
        if self.report["changes"] and self._task.diff:
            lines = "".join(f"{self.host_name}: {line}\n" for line in self.report["changes"])
            self.report["diff"] = [{"prepared": lines}, *self._diffs]
        return {**self.report, **result}

    def failure(self, refusal: Refusal) -> dict[str, Any]:
        return {"failed": True, "msg": self.without_secrets(str(refusal.about(self.host_name)))}

    @cached_property
    def cluster(self) -> Cluster | None:
        try:
            return load(Cluster, self.arguments["cluster"]) if self.arguments["cluster"] else None
        except TypeError:
            raise Refusal("`cluster` is not a snapshot. Pass the `cluster` that kube_cluster_info returns.") from None

    def converge(self, plan_for: Callable[[Situation], Batch]) -> None:
        """Plans again if another run has changed the host since it was read."""
        for dummy in range(_MOST_REPLANS):
            situation = self.situation()
            plan = plan_for(situation)
            if not plan or self.check_mode:
                return self._record(plan, Outcome(done=len(plan.steps)), situation)
            self.progress.now_at([self.without_secrets(line) for line in plan.lines])
            outcome = self.send(plan)
            if outcome.outdated:
                continue
            self._record(plan, outcome, situation)
            return outcome.refuse_if_failed(plan)
        raise Refusal("Another run keeps changing this host. Let it end, then run again.")

    def probe(self, plan: Batch) -> None:
        """Runs steps that write nothing, so also in check mode."""
        if plan:
            self.send(plan, only_reads=True).refuse_if_failed(plan)

    def secrets(self) -> list[str]:
        """Those that the steps carry. A token's first half is its public name."""
        return [(self.arguments.get("token") or "").rpartition(".")[2]]

    def without_secrets(self, text: str) -> str:
        for secret in filter(None, self.secrets()):
            text = text.replace(secret, "********")
        return without_credentials(text)

    def _record(self, plan: Batch, outcome: Outcome, before: Situation) -> None:
        done = [step for number, step in enumerate(plan.steps[: outcome.done]) if number not in outcome.idle]
        self.report["changes"] += map(self.without_secrets, Batch(done).lines)
        # What a failed download has staged is gone again.
        self.report["changed"] |= any(not step.transient for step in done)
        for step in done if self._task.diff else ():
            if step.shown_text is not None:
                self._diffs.append(before.file_change(step.arguments["path"], step.shown_text).diff())
