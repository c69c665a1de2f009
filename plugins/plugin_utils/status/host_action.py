"""What the two actions that read a host for the report share."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import replace
from typing import Any

from ...module_utils.cluster.rollout.settings import RolloutSettings
from ...module_utils.errors import Refusal
from ...module_utils.node.settings import NodeSettings
from ...module_utils.records import dump
from ..playbook.quiet_action import QuietAction, Unanswered, brief
from .hosts import HostStatus, Reading
from .settings import StatusSettings


class HostStatusAction(QuietAction):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # What Ansible found out on the way, such as the host's Python.
        self.discovered: dict[str, Any] = {}

    @abstractmethod
    def read(self, seconds: int) -> Reading: ...

    def work(self) -> dict[str, Any]:
        own = self.settings(StatusSettings)
        host = HostStatus(self.host_name, warns_of_secrets=own.kube_windows_encryption_warning)
        answered = True
        try:
            host = replace(host, wanted=self.settings(NodeSettings), rollout=self.settings(RolloutSettings))
            host = replace(host, reading=self.read(own.kube_status_timeout))
        except Refusal as refusal:
            host, answered = replace(host, unread=brief(refusal)), not isinstance(refusal, Unanswered)
        facts = {"ansible_facts": self.discovered} if self.discovered else {}
        return {"changed": False, "host": dump(host), "answered": answered, **facts}
