from __future__ import annotations

import time
from dataclasses import replace
from functools import partial

from ..module_utils.records import load
from ..module_utils.status.linux_host import LinuxExtras
from ..plugin_utils.linux import remote
from ..plugin_utils.linux.query import query
from ..plugin_utils.linux.site import read_site
from ..plugin_utils.status.host_action import HostStatusAction
from ..plugin_utils.status.hosts import Reading
from ..plugin_utils.status.linux_host import linux_reading, who_it_is


class ActionModule(HostStatusAction):
    def read(self, seconds: int) -> Reading:
        site = read_site(self.variables, self._templar, self.cluster_around())
        api_server = site.cluster.api_server if site.cluster else ""
        asked = replace(query(site), api_server=api_server, target=site.target, for_status=True)
        facts = remote.read(partial(self.call, "kubeadm_remote", seconds), site, asked, locks=False)
        site = replace(site, cluster=self.cluster_around(who_it_is(facts, site).node_name))
        return linux_reading(facts, load(LinuxExtras, facts.status), site, time.time())
