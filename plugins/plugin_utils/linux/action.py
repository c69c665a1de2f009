"""The controller's half of the modules for Linux hosts: it reads the variables, which modules cannot."""

from __future__ import annotations

import dataclasses
import json
from collections.abc import Mapping
from typing import Any, ClassVar

from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.errors import Refusal, refuse_if_any
from ...module_utils.linux.facts import Credentials, Facts
from ...module_utils.linux.settings import ControlPlaneSettings, LinuxSettings
from ...module_utils.linux.site import Site
from ...module_utils.records import dump, load
from ...module_utils.release.downloads import Mirrors
from ...module_utils.runtime.proxies import Proxies
from ...module_utils.runtime.registries import Registries
from ..certificates import read_certificates
from ..inventory.site import SiteSettings
from ..inventory.variables import host_settings
from ..playbook.action import Action

_AREAS: dict[str, type] = {
    "settings": LinuxSettings,
    "control_plane": ControlPlaneSettings,
    "mirrors": Mirrors,
    "proxies": Proxies,
    "registries": Registries,
}


def credentials_of(facts: Facts, cluster: Cluster | None, now: float) -> Credentials:
    client = next(iter(read_certificates(facts.client_certificate)), None)
    trusted = {authority.public_key_hash for authority in read_certificates(facts.ca_certificate)}
    return Credentials(
        node_name=client.node_name if client and client.is_a_kubelets else "",
        usable=client is not None and client.expires > now,
        from_this_cluster=cluster is not None and not trusted.isdisjoint(cluster.ca_hashes),
    )


def cause_of(failure: Mapping[str, Any]) -> str:
    """On a full disk Ansible cannot unpack the module, and says only that it got no JSON."""
    printed = f"{failure.get('module_stderr')}{failure.get('module_stdout')}"
    if "No space left on device" in printed or "No usable temporary directory" in printed:
        return "Its disk is full or read-only, so nothing can run there. Make room, then run the same command again."
    return str(failure.get("msg"))


def slimmed(snapshot: Mapping[str, Any]) -> dict[str, Any]:
    """In a large fleet the nodes are most of the snapshot, and a module needs to know only which systems there are."""
    of_each_system = {node.get("os"): name for name, node in snapshot.get("nodes", {}).items()}
    nodes = {name: snapshot["nodes"][name] for name in of_each_system.values()}
    return {**snapshot, "nodes": nodes, "daemonsets": [], "versions": {"apiservers": {}, "nodes": {}}}


def site_argument(site: Site) -> str:
    return json.dumps(dump(site), default=str)


class LinuxAction(Action):
    """Runs the module of the same name, with the host's variables as `site`."""

    ARGUMENTS: ClassVar[dict[str, dict[str, Any]]] = {
        "host": {"type": "dict", "required": True},
        "cluster": {"type": "dict"},
    }

    def work(self) -> dict[str, Any]:
        arguments = {name: value for name, value in self.arguments.items() if name != "cluster"}
        return self.carry_out(arguments, self.slim_site())

    def carry_out(self, arguments: Mapping[str, Any], site: Site) -> dict[str, Any]:
        return self.call({**arguments, "site": site_argument(site)})

    def slim_site(self) -> Site:
        return self.site(self.arguments["cluster"] and slimmed(self.arguments["cluster"]))

    def site(self, cluster: Mapping[str, Any] | None) -> Site:
        areas: dict[str, Any] = {}
        problems = []
        for name, kind in _AREAS.items():
            try:
                areas[name] = host_settings(kind, self.variables, self._templar)
            except Refusal as refusal:
                problems += refusal.problems
        refuse_if_any(problems)
        roots = host_settings(SiteSettings, self.variables, self._templar).kube_ca_certificates
        site = Site(
            **areas,
            authorities={root.thumbprint: root.pem for root in roots},
            groups=list(self.variables.get("group_names", [])),
        )
        return dataclasses.replace(site, cluster=load(Cluster, cluster)) if cluster else site

    def call(self, arguments: Mapping[str, Any], module: str | None = None) -> dict[str, Any]:
        given = {name: value for name, value in arguments.items() if value is not None}
        result: dict[str, Any] = self._execute_module(module or self._task.action, given, task_vars=self.variables)
        result.pop("invocation", None)
        if result.get("failed"):
            result["msg"] = f"{self.host_name}: {cause_of(result)}"
        return result
