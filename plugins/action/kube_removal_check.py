from __future__ import annotations

from contextlib import suppress
from dataclasses import fields
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils.cluster.rollout.removal import RemovalSettings
from ..module_utils.cluster.snapshot import Cluster
from ..module_utils.errors import refuse_if_any
from ..module_utils.records import load
from ..plugin_utils.fleet.identity import Identity
from ..plugin_utils.inventory.groups import Inventory
from ..plugin_utils.playbook.action import Action
from ..plugin_utils.removal import dependents, mix_ups
from ..plugin_utils.removal.listing import Listing
from ..plugin_utils.removal.mix_ups import Leaver


class ActionModule(Action):
    ARGUMENTS = {"hosts": {"type": "list", "elements": "str", "required": True}, "cluster": {"type": "dict"}}
    NAMES_HOST = False
    _requires_connection = False

    def work(self) -> dict[str, Any]:
        fleet = load(Inventory, self.variables["kube_fleet"])
        listings = {name: self._listing(name) for name in fleet.hosts}
        leavers = [self._leaver(listings[name]) for name in self.arguments["hosts"]]
        everyone, problems = list(listings.values()), []
        if self.arguments["cluster"]:
            cluster, servers = load(Cluster, self.arguments["cluster"]), self._servers()
            refuse_if_any(mix_ups.in_a_cluster(leavers, everyone, cluster))
            problems = list(dependents.problems(leavers, cluster, servers))
            for warning in dependents.warnings(leavers, cluster, servers):
                self.warn(warning)
        else:
            alone = self.settings(RemovalSettings).kube_reset_without_cluster
            refuse_if_any(mix_ups.in_a_take_down(leavers, everyone, fleet.control_plane, without_cluster=alone))
        return {"changed": False, "titles": [leaver.title for leaver in leavers], "problems": problems}

    def _listing(self, host: str) -> Listing:
        variables, given = self.variables["hostvars"][host], {}
        for name in (field.name for field in fields(Listing)[1:]):
            # A host that stays need not have variables that work.
            with suppress(AnsibleError):
                given[name] = str(variables.get(name) or "").strip()
        return Listing(host, **given)

    def _leaver(self, listing: Listing) -> Leaver:
        found = self.variables["hostvars"][listing.name].get("kube_host", {})
        identity = load(Identity, found["identity"]) if "identity" in found else None
        return Leaver(listing, found.get("node_name", ""), identity)

    def _servers(self) -> dict[str, str]:
        hosts = (self.variables["hostvars"][name] for name in self.variables["ansible_play_hosts"])
        answers = (host.get(fact, {}) for host in hosts for fact in ("removal_linux", "removal_windows"))
        identities = [load(Identity, answer["identity"]) for answer in answers if "identity" in answer]
        return {identity.node_name: identity.api_server for identity in identities}
