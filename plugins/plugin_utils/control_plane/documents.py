"""What kubeadm's phases are given on a host whose control plane is running."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...module_utils.cluster.snapshot import CLUSTER_CONFIGURATION
from ...module_utils.linux import paths
from ...module_utils.linux.kubeadm import Document
from ...module_utils.release.versions import Version
from ..linux.plans import fetch
from ..linux.programs import kubeadm
from ..linux.situation import Situation

_ENDPOINT = re.compile(r"advertise-address\.endpoint[\"']?:\s*[\"']?\[?([0-9A-Fa-f.:]+)\]?:([0-9]+)")


def running_release(situation: Situation) -> Version:
    return situation.facts.components.get("kube-apiserver") or situation.cluster.version


def running_kubeadm(situation: Situation) -> Path:
    """Of the running release. Where another is installed, it has to be staged."""
    release, installed = running_release(situation), situation.facts.programs.get("kubeadm")
    return (
        Path(installed.path)
        if installed and installed.version == release
        else fetch.staged("kubeadm", release.upstream)
    )


def to_be(situation: Situation) -> dict[str, Any]:
    return situation.cluster.to_be(CLUSTER_CONFIGURATION)


def host_documents(situation: Situation, version: Version, configuration: Mapping[str, Any]) -> list[Document]:
    # An upgrade takes the address from this annotation too.
    server = situation.manifest("kube-apiserver")
    noted = _ENDPOINT.search(server.text if server else "")
    address, port = noted.groups() if noted else (situation.host.address, 6443)
    socket = situation.facts.runtime_endpoint or paths.CONTAINERD_SOCKET
    local = {
        "localAPIEndpoint": {"advertiseAddress": address, "bindPort": int(port)},
        "nodeRegistration": {"name": situation.host.node_name, "criSocket": socket},
    }
    cluster = replace(situation.cluster, configuration=dict(configuration), planned={})
    return kubeadm.cluster_documents(cluster, version, local)


def lacks_key(situation: Situation, authority: str) -> bool:
    folder = situation.site.certificates_folder
    return situation.has(folder / f"{authority}.crt") and not situation.has(folder / f"{authority}.key")
