from __future__ import annotations

import time
from typing import Any

from ..module_utils.cluster.snapshot import Cluster
from ..module_utils.records import load
from ..plugin_utils.executor.steps import Batch
from ..plugin_utils.status.host_action import HostStatusAction
from ..plugin_utils.status.hosts import Reading
from ..plugin_utils.status.windows_host import QUERY, windows_reading
from ..plugin_utils.windows.connection import remote
from ..plugin_utils.windows.query import query
from ..plugin_utils.windows.settings import WindowsSettings
from ..plugin_utils.windows.situation import Situation

# Long enough for another report to finish. A rollout's step is not waited for.
_LOCK_SECONDS = 15


class ActionModule(HostStatusAction):
    ARGUMENTS = {"cluster": {"type": "dict"}}

    def read(self, seconds: int) -> Reading:
        settings = self.settings(WindowsSettings)
        cluster = load(Cluster, self.arguments["cluster"]) if self.arguments["cluster"] else None
        asked = {**query(cluster, settings, with_texts=False, with_logs=False), "images": [], "status": QUERY}
        reply: dict[str, Any] = {}

        def execute(arguments: dict[str, Any]) -> dict[str, Any]:
            reply.update(self.ask("win_kubeadm_remote", arguments, seconds))
            return reply

        facts = remote.call(execute, self.run_command, Batch(), asked, _LOCK_SECONDS).facts
        return windows_reading(Situation(facts, settings, cluster, time.time()), reply["status"])
