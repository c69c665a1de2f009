"""The claims of all runs, in one ConfigMap.

One object, because a compare-and-swap on each Node could not keep two runs from taking the last slot together.
"""

from __future__ import annotations

import calendar
import json
import time
from dataclasses import dataclass, field
from typing import Any

from ... import names
from ...errors import Refusal
from ...records import dump, load
from ..client import Client

FORMAT = 1
NAME = "mixedfleet-rollout"
_CONFIG_MAPS = "/api/v1/namespaces/kube-system/configmaps"

# The key of the claim under which kubeadm upgrades API servers. No node can have this name.
API_SERVERS = "the control plane"

# How far a node's turn has come. From ACTING on, its host may have been changed.
CLAIMED, DRAINING, ACTING = "claimed", "draining", "acting"


@dataclass(frozen=True)
class Claim:
    # controller:process, by which a run on the same controller can tell that this one has died.
    run: str
    # The same, for people.
    holder: str = ""
    job: str = ""
    # Stays the same when another run takes the node over.
    rollout_id: str = ""
    stage: str = CLAIMED
    # By the API server's clock, the only one that all controllers share.
    expires: int = 0


@dataclass
class Ledger:
    claims: dict[str, Claim] = field(default_factory=dict)
    resource_version: str = ""

    @classmethod
    def read(cls, client: Client) -> Ledger:
        raw = client.find(f"{_CONFIG_MAPS}/{NAME}")
        if raw is None:
            return cls()
        record = read_record(raw.get("data", {}).get("claims.json", ""), f"ConfigMap kube-system/{NAME}")
        claims = {name: load(Claim, claim) for name, claim in record.get("claims", {}).items()}
        return cls(claims, raw["metadata"]["resourceVersion"])

    def write(self, client: Client) -> None:
        """Fails with the reason Conflict or AlreadyExists if anyone wrote since this was read."""
        metadata: dict[str, Any] = {"name": NAME, "labels": {names.PREFIX + "holds": "claims"}}
        data = {"claims.json": write_record({"claims": dump(self.claims)})}
        body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
        if self.resource_version:
            metadata["resourceVersion"] = self.resource_version
            written = client.replace(f"{_CONFIG_MAPS}/{NAME}", body)
        else:
            written = client.create(_CONFIG_MAPS, body)
        self.resource_version = written["metadata"]["resourceVersion"]


def server_time(client: Client) -> int:
    """A dry run stores nothing, and its answer is stamped with the API server's time."""
    body = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"generateName": f"{NAME}-"}}
    stamp = client.create(f"{_CONFIG_MAPS}?dryRun=All", body)["metadata"]["creationTimestamp"]
    return calendar.timegm(time.strptime(stamp, "%Y-%m-%dT%H:%M:%SZ"))


def write_record(fields: dict[str, Any]) -> str:
    return json.dumps({"format": FORMAT, **fields}, sort_keys=True)


def read_record(text: str, place: str) -> dict[str, Any]:
    try:
        record = json.loads(text)
    except ValueError:
        record = None
    if not isinstance(record, dict) or "format" not in record:
        raise Refusal(f"{place} is not as this collection wrote it. When no run is under way, delete it.")
    if record["format"] != FORMAT:
        raise Refusal(f"{place} was written by a newer release of this collection. Use that release.")
    return record
