"""What a control-plane host can tell a restore. etcd and the API server may be down."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import List, Optional

from ...errors import Refusal
from .. import paths
from ..control_plane.manifests import manifest
from ..state import BEGUN, Restore, State
from .backups import candidates
from .client import Etcd
from .snapshot import Snapshot, verified


@dataclass(frozen=True)
class EtcdFacts:
    # The one here that answers to what was asked for.
    snapshot: Optional[Snapshot] = None
    # A restore that this host has not finished, and its snapshot if that is here.
    restore: Optional[Restore] = None
    begun_with: Optional[Snapshot] = None
    # Empty where it has no API server.
    address: str = ""
    has_external_etcd: bool = False
    has_data: bool = False
    # The peer URLs of the members that it knows of.
    peers: List[str] = field(default_factory=list)
    # 0 unless its member answers.
    revision: int = 0


def read_etcd(state: State, wanted: str, folder: Path) -> EtcdFacts:
    found, restore, server, pod = (
        candidates(wanted, folder),
        state.restore,
        manifest("kube-apiserver"),
        manifest("etcd"),
    )
    begun_with = None
    if restore and restore.stage != BEGUN:
        begun_with = verified(paths.RESTORE)
    elif restore and not restore.is_fetched:
        begun_with = verified(Path(restore.source))
    peers, revision = pod.peers if pod else [], 0
    with suppress(Refusal, OSError):
        etcd = Etcd.local()
        if etcd:
            revision = etcd.status().revision
            peers += etcd.peer_urls()
    servers = server.flag("etcd-servers") if server else ""
    return EtcdFacts(
        snapshot=verified(found[0]) if found else None,
        restore=restore,
        begun_with=begun_with,
        address=server.address[0] if server else "",
        has_external_etcd=bool(servers) and not pod and "//127.0.0.1:" not in servers and "//[::1]:" not in servers,
        has_data=((pod.data_dir if pod else paths.ETCD_DATA) / "member").exists(),
        peers=peers,
        revision=revision,
    )
