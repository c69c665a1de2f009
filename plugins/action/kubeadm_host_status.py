from __future__ import annotations

import time

from ..module_utils.errors import Refusal
from ..module_utils.linux.facts import Facts
from ..module_utils.node.settings import NodeSettings
from ..module_utils.records import load
from ..module_utils.status.linux_host import LinuxExtras
from ..plugin_utils.playbook.quiet_action import failure_of
from ..plugin_utils.status.host_action import HostStatusAction
from ..plugin_utils.status.hosts import Reading, linux_reading


class ActionModule(HostStatusAction):
    def read(self, seconds: int) -> Reading:
        answer = self.ask("kubeadm_host_status", {}, seconds)
        self.discovered = answer.get("ansible_facts", {})
        if answer.get("failed"):
            raise Refusal(failure_of(answer))
        facts, extras = load(Facts, answer["facts"]), load(LinuxExtras, answer["extras"])
        return linux_reading(facts, extras, self.settings(NodeSettings), time.time())
