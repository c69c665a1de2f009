"""What the two actions that read a host for the report share."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from ...module_utils.cluster.rollout.settings import RolloutSettings
from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.errors import Refusal
from ...module_utils.records import dump, load
from ..inventory.node_settings import NodeSettings
from ..playbook.quiet_action import QuietAction, Unanswered, brief
from .hosts import HostStatus, Reading
from .settings import StatusSettings


class HostStatusAction(QuietAction):
    reply: Mapping[str, Any] = {}

    @abstractmethod
    def read(self, seconds: int) -> Reading: ...

    def call(self, module: str, seconds: int, arguments: dict[str, Any]) -> dict[str, Any]:
        self.reply = reply = self.ask(module, arguments, seconds)
        return reply

    def cluster_around(self, *own_names: str) -> Cluster | None:
        """Of the other workers, one of each system and version does, so a host costs no more in a large fleet."""
        snapshot = self.arguments.get("cluster") or self.variables.get("kube_cluster")
        if not snapshot:
            return None
        nodes, versions = snapshot["nodes"], snapshot["versions"]
        examples = {(node["os"], node["kubelet"]): name for name, node in nodes.items()}
        kept = {*own_names, *versions["apiservers"], *examples.values()}

        def of_those(table: Mapping[str, Any]) -> dict[str, Any]:
            return {name: table[name] for name in kept if name in table}

        versions = {**versions, "nodes": of_those(versions["nodes"])}
        return load(Cluster, {**snapshot, "nodes": of_those(nodes), "versions": versions})

    def work(self) -> dict[str, Any]:
        own = self.settings(StatusSettings)
        host = HostStatus(self.host_name, warns_of_secrets=own.kube_windows_encryption_warning)
        answered = True
        try:
            host = replace(host, wanted=self.settings(NodeSettings), rollout=self.settings(RolloutSettings))
            host = replace(host, reading=self.read(own.kube_status_timeout))
        except Refusal as refusal:
            host, answered = replace(host, unread=brief(refusal)), not isinstance(refusal, Unanswered)
        # What Ansible found out on the way, such as the host's Python.
        facts = {"ansible_facts": self.reply["ansible_facts"]} if self.reply.get("ansible_facts") else {}
        return {"changed": False, "host": dump(host), "answered": answered, **facts}
