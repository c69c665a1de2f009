"""kubeadm's ConfigMaps, and ours with the record of what we have set in them.

The record has a ConfigMap to itself, since an upgrade replaces kubeadm's, annotations and all.
"""

from __future__ import annotations

import json
from typing import NamedTuple

from ..errors import Refusal
from ..records import load
from ..three_way import Entry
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


def read_record(client: Client) -> dict[str, list[Entry]]:
    text = RECORD.read(client)
    if text is None:
        return {}
    try:
        stored = json.loads(text)
        if stored["format"] == _FORMAT:
            return {kind: [load(Entry, entry) for entry in entries] for kind, entries in stored["settings"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise Refusal(
        f"ConfigMap {RECORD.title} is damaged, or a later release of this collection wrote it. Use that release, or "
        "delete the ConfigMap: a setting that is dropped later then goes back to kubeadm's default."
    )
