"""What the win_* action plugins share: look at the host, carry out a plan, and report it."""

from __future__ import annotations

import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.errors import Refusal
from ...module_utils.records import dump, load
from ...module_utils.release.downloads import without_credentials
from ..playbook.action import Action
from . import remote
from .facts import HostFacts
from .originals import reading
from .query import query
from .remote import Answer, ContactLost
from .settings import WindowsSettings
from .situation import Situation
from .steps import Batch

SHARED_ARGUMENTS: dict[str, dict[str, Any]] = {"cluster": {"type": "dict"}, "kube_version": {"type": "raw"}}
SNAPSHOT_ARGUMENT: dict[str, dict[str, Any]] = {"snapshot": {"type": "dict"}}
_MOST_REPLANS = 3
_RECONNECT_SECONDS = 180
_REREAD_SECONDS = 45


class WindowsAction(Action):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.facts: HostFacts | None = None
        self.restart_asked = False
        self._changes: list[str] = []
        self._diffs: list[dict[str, str]] = []
        self._changed = False

    @abstractmethod
    def act(self) -> dict[str, Any]: ...

    def work(self) -> dict[str, Any]:
        try:
            result = self.act()
        except Refusal as refusal:
            # Ansible skips `rescue` for an unreachable host, so lost contact is reported as a failure.
            message = self._without_secrets(str(refusal.about(self.host_name)))
            result = {"failed": True, "msg": message, "contact_lost": isinstance(refusal, ContactLost)}
        report: dict[str, Any] = {"changed": self._changed, "changes": self._changes}
        if self._changes and self._task.diff:
            report["diff"] = [
                {"prepared": "".join(f"{self.host_name}: {line}\n" for line in self._changes)},
                *self._diffs,
            ]
        return {**report, **result}

    @cached_property
    def cluster(self) -> Cluster | None:
        try:
            return load(Cluster, self.arguments["cluster"]) if self.arguments["cluster"] else None
        except TypeError:
            raise Refusal("`cluster` is not a snapshot. Pass the `cluster` that kube_cluster_info returns.") from None

    @cached_property
    def host_settings(self) -> WindowsSettings:
        return self.settings(WindowsSettings)

    def situation(self) -> Situation:
        """From the newest reading there is. Settings come first, so that a mistake in them costs no call."""
        settings = self.host_settings
        snapshot = self.arguments.get("snapshot") or {}
        if self.facts is None:
            self.facts = load(HostFacts, snapshot["facts"]) if snapshot else self.read()
        found = Situation(self.facts, settings, self.cluster, time.time())
        network_follows = self.arguments.get("network_follows") or snapshot.get("network_follows")
        return found.ahead_of_the_network() if network_follows else found

    def with_originals(self, situation: Situation) -> Situation:
        """A call of its own, since the first reading tells where containerd and its file are."""
        if not situation.awaits_adoption or situation.settings.kube_discard_host_edits is True:
            return situation
        usual = query(self.cluster, self.host_settings, with_texts=False, with_logs=False)
        reply: dict[str, Any] = {}

        def execute(arguments: dict[str, Any]) -> dict[str, Any]:
            reply.update(self.execute("win_kubeadm_remote", arguments))
            return reply

        remote.call(execute, self.run_command, Batch(), {**usual, "originals": reading.query(situation.facts)})
        return replace(situation, originals=reading.Originals.from_reply(reply))

    def snapshot(self, **notes: Any) -> dict[str, Any]:
        earlier = self.arguments.get("snapshot") or {}
        return {**earlier, "facts": dump(replace(self.situation().facts, logs={})), "taken": time.time(), **notes}

    def read(self, *, with_logs: bool = False) -> HostFacts:
        try:
            return self._call(Batch(), with_logs=with_logs).facts
        except ContactLost as lost:
            if not lost.was_cut:
                raise
        # A killed run's steps go on without it, and may have just created or deleted the virtual switch.
        return self.reconnect(seconds=_REREAD_SECONDS)

    def converge(self, plan_for: Callable[[Situation], Batch]) -> None:
        """Plans again if another run has changed the host since it was read."""
        for dummy in range(_MOST_REPLANS):
            situation = self.situation()
            plan = plan_for(situation)
            if not plan or self.check_mode:
                return self._record(plan, len(plan.steps), situation.facts)
            self.progress.now_at([self._without_secrets(line) for line in plan.lines])
            try:
                answer = self._call(plan, with_logs=True)
            except ContactLost:
                self._changed = True
                raise
            if answer.outdated:
                continue
            self.restart_asked |= answer.restart
            self._record(plan, answer.done, situation.facts)
            if answer.error is not None:
                raise Refusal(remote.explain_failure(plan, answer))
            return None
        raise Refusal("Another run keeps changing this host. Let it end, then run again.")

    def probe(self, plan: Batch) -> None:
        """Runs steps that write nothing, so also in check mode."""
        if plan and (answer := self._call(plan, with_logs=False)).error is not None:
            raise Refusal(remote.explain_failure(plan, answer))

    def reconnect(self, plan: Batch | None = None, seconds: int = _RECONNECT_SECONDS) -> HostFacts:
        """Creating or deleting the virtual switch drops the connection for a while."""
        deadline = time.monotonic() + seconds
        self.progress.now_at(["wait for the connection to return"])
        while True:
            try:
                return self._call(plan or Batch(), with_logs=True).facts
            except ContactLost:
                if time.monotonic() > deadline:
                    raise
            time.sleep(2)
            # A session that was cut is of no use, and the reset may fail for as long as the host is away.
            with suppress(Exception):
                self._connection.reset()

    def _call(self, plan: Batch, *, with_logs: bool) -> Answer:
        asked = query(self.cluster, self.host_settings, with_texts=bool(self._task.diff), with_logs=with_logs)
        answer = remote.call(partial(self.execute, "win_kubeadm_remote"), self.run_command, plan, asked)
        self.facts = answer.facts
        return answer

    def _record(self, plan: Batch, done: int, before: HostFacts) -> None:
        carried_out = Batch(plan.steps[:done])
        self._changes += map(self._without_secrets, carried_out.lines)
        # What a failed download has staged is gone again.
        self._changed |= any(not step.transient for step in carried_out.steps)
        for step in carried_out.steps:
            if step.shown_text is not None:
                path = step.arguments["path"]
                texts = {"before": before.contents.get(path, ""), "after": step.shown_text}
                self._diffs.append({"before_header": path, "after_header": path, **texts})

    def _without_secrets(self, text: str) -> str:
        secret = (self.arguments.get("token") or "").rpartition(".")[2]
        return without_credentials(text.replace(secret, "********") if secret else text)
