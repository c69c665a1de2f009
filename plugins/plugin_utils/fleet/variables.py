"""Makes the Fleet from what earlier tasks have left in a play's variables."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import fields
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.records import load
from ..inventory.groups import Inventory
from .fleet import Fleet
from .host import Host
from .matching import Listing

_LISTED = [field.name for field in fields(Listing)[1:]]


def fleet_in(variables: Mapping[str, Any], hosts: Mapping[str, Host] | None = None) -> Fleet:
    """`hosts` are those that were asked."""
    inventory, snapshot = load(Inventory, variables["kube_fleet"]), variables.get("kube_cluster")
    listings = {name: _listing(variables["hostvars"], name) for name in map(str, inventory.hosts)}
    return Fleet(inventory, load(Cluster, snapshot) if snapshot else None, dict(hosts or {}), listings)


def _listing(hostvars: Any, host: str) -> Listing:
    written, given = hostvars.raw_get(host), {}
    for name in filter(written.__contains__, _LISTED):
        # Resolving is slow, and few values need it. A host that the job leaves alone need not have values that work.
        is_plain = isinstance(written[name], str) and "{" not in written[name]
        with suppress(AnsibleError):
            given[name] = str((written if is_plain else hostvars[host])[name] or "").strip()
    return Listing(host, **given)
