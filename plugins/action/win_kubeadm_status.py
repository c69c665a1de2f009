from __future__ import annotations

import time
from dataclasses import replace
from functools import partial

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
    def read(self, seconds: int) -> Reading:
        settings, cluster = self.settings(WindowsSettings), self.cluster_around()
        asked = {**query(cluster, settings, with_texts=False, with_logs=False), "images": [], "status": QUERY}
        execute = partial(self.call, "win_kubeadm_remote", seconds)
        facts = remote.call(execute, self.run_command, Batch(), asked, _LOCK_SECONDS).facts
        situation = Situation(facts, settings, cluster, time.time())
        situation = replace(situation, cluster=self.cluster_around(situation.node_name))
        return windows_reading(situation, self.reply["status"])
