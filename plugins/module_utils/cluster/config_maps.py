"""kubeadm's ConfigMaps, and ours with the record of what we have set in them.

The record has a ConfigMap to itself, since an upgrade replaces kubeadm's, annotations and all.
"""

from __future__ import annotations

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Dict, List, NamedTuple

from .. import names
from ..errors import Refusal
from ..merging import merged
from ..records import dump, load
from ..three_way import Entry, Merge
from .apply import Change, despite_races, swap
from .client import Client
from .snapshot import CLUSTER_CONFIGURATION, KUBELET_CONFIGURATION, PROXY_CONFIGURATION

_FORMAT = 1


class Place(NamedTuple):
    namespace: str
    name: str
    key: str

    @property
    def title(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def path(self) -> str:
        return f"/api/v1/namespaces/{self.namespace}/configmaps/{self.name}"

    def read(self, client: Client) -> str | None:
        text: str | None = (client.find(self.path) or {}).get("data", {}).get(self.key)
        return text


PLACES = {
    CLUSTER_CONFIGURATION: Place("kube-system", "kubeadm-config", "ClusterConfiguration"),
    KUBELET_CONFIGURATION: Place("kube-system", "kubelet-config", "kubelet"),
    PROXY_CONFIGURATION: Place("kube-system", "kube-proxy", "config.conf"),
}
RECORD = Place("kube-system", "mixedfleet-settings", "record.json")


@dataclass(frozen=True)
class Record:
    settings: Dict[str, List[Entry]] = field(default_factory=dict)
    unfinished: Dict[str, Merge] = field(default_factory=dict)


class Outdated(Refusal):
    """Someone else has written the document since it was read."""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def read_record(client: Client) -> Record:
    return _record_in(RECORD.read(client))


def write(client: Client, kind: str, text: str, replaces: str | None) -> bool:
    """`replaces` is the digest of the text that must be there. Returns whether anything changed."""
    place = PLACES[kind]

    def attempt() -> bool:
        live = client.get(place.path)
        if live["data"][place.key] == text:
            return False
        if replaces not in (None, digest(live["data"][place.key])):
            raise Outdated(
                f"ConfigMap {place.title} was changed by someone else meanwhile. Run the same command again."
            )
        client.replace(place.path, merged(live, {"data": {place.key: text}}))
        return True

    return despite_races(attempt)


def write_record(client: Client, kind: str, entries: list[Any], unfinished: dict[str, Any] | None) -> bool:
    """Replaces one kind's part. Returns whether anything changed."""

    def attempt() -> bool:
        live = client.find(RECORD.path)
        before = dump(_record_in((live or {}).get("data", {}).get(RECORD.key)))
        parts = {"settings": entries, "unfinished": unfinished}
        after = {
            name: {key: item for key, item in {**before[name], kind: own}.items() if item}
            for name, own in parts.items()
        }
        if after == before:
            return False
        metadata = {"name": RECORD.name, "labels": {names.MANAGED_BY_LABEL: names.COLLECTION}}
        data = {RECORD.key: json.dumps({"format": _FORMAT, **after}, indent=1, sort_keys=True)}
        return swap(client, Change(RECORD.path, {"metadata": metadata, "data": data}, live))

    return despite_races(attempt)


def _record_in(text: str | None) -> Record:
    if text is None:
        return Record()
    with suppress(ValueError, KeyError, TypeError, AttributeError):
        stored = json.loads(text)
        if stored["format"] == _FORMAT:
            return load(Record, stored)
    raise Refusal(
        f"ConfigMap {RECORD.title} is damaged, or a later release of this collection wrote it. Use that release, or "
        "delete the ConfigMap: a setting that is dropped later then goes back to kubeadm's default."
    )
