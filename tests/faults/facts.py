"""Reads what the jobs' promises speak of, from the hosts and the API server. It takes nothing from the collection."""

from __future__ import annotations

import hashlib
import json
import re
import ssl
import sys
import tarfile
from pathlib import Path
from typing import Any

from tests.faults.cases import WINDOWS
from tests.faults.promises import Facts
from tests.lab.api import Lab
from tests.lab.layout import API_PORT

_ON_WINDOWS = """
import json
from tests.lab.windows.system import machine, registry, store
print(json.dumps({
    "boot ID": registry.boot_id(),
    "list of updates": store.read(machine.UPDATES).get("installed", []),
    "need of a restart": registry.read(registry.REBOOT_PENDING) is not None,
}))
"""
_SERVED = f"import ssl, sys; print(ssl.get_server_certificate((sys.argv[1], {API_PORT}), timeout=5))"
_CERTIFICATES = (
    *("apiserver", "apiserver-kubelet-client", "apiserver-etcd-client", "front-proxy-client"),
    *("etcd/server", "etcd/peer", "etcd/healthcheck-client"),
)
RENEWED = (
    *(f"pki/{name}.crt" for name in _CERTIFICATES),
    *("admin.conf", "controller-manager.conf", "scheduler.conf"),
)
# The kernel keeps 15 characters of a name.
_CLIENTS = ("kube-controller", "kube-scheduler")
_SNAPSHOT = re.compile(r"etcd-snapshot-\d{8}T\d{6}Z")
_KEYS = {"pki/ca.key", "pki/sa.key", "pki/etcd/ca.key", "pki/front-proxy-ca.key"}


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _get(lab: Lab, path: str) -> Any:
    return json.loads(lab.kubectl("get", "--request-timeout=10s", "--raw", f"/api/v1/{path}"))


def of_node(lab: Lab, host: str) -> Facts:
    node = _get(lab, f"nodes/{host}")
    mark = json.loads(node["metadata"].get("annotations", {}).get("mixedfleet.kubeadm/maintenance", "{}"))
    return {
        "cordon": bool(node["spec"].get("unschedulable")),
        "kubelet version": node["status"]["nodeInfo"]["kubeletVersion"],
        "reason for maintenance": mark.get("reason"),
        "note of a whole drain": mark.get("drained"),
        "time of maintenance": mark.get("since") or None,
    }


def evictable_pods(lab: Lab, host: str) -> list[str]:
    pods = (pod["metadata"] for pod in _get(lab, f"pods?fieldSelector=spec.nodeName%3D{host}")["items"])
    return [pod["name"] for pod in pods if pod.get("ownerReferences", [{}])[0].get("kind") not in ("DaemonSet", "Node")]


def of_boot(lab: Lab, host: str) -> Facts:
    if host.startswith(WINDOWS):
        return dict(json.loads(lab.exec(host, "python3", "-c", _ON_WINDOWS)))
    boot, *asked = lab.exec(host, "sh", "-c", "cat /proc/sys/kernel/random/boot_id && ls /run").split()
    return {"boot ID": boot, "need of a restart": "reboot-required" in asked}


def downloads(lab: Lab, host: str) -> int:
    """Images aside."""
    return len(re.findall(rf'^{re.escape(lab.address(host))} .*"GET /(?!v2/)', lab.mirror_log(), re.MULTILINE))


def kubelet_settings(lab: Lab, host: str) -> str:
    folder = lab.disk(host) / ("c" if host.startswith(WINDOWS) else "") / "var/lib/kubelet"
    return _digest(b"".join((folder / name).read_bytes() for name in ("config.yaml", "kubeadm-flags.env")))


def of_certificates(lab: Lab, host: str) -> Facts:
    folder = lab.disk(host) / "etc/kubernetes"
    served = ssl.PEM_cert_to_DER_cert(lab.run(sys.executable, "-c", _SERVED, lab.address(host)).strip())
    on_disk = ssl.PEM_cert_to_DER_cert((folder / "pki/apiserver.crt").read_text())
    return {
        **{name: _digest((folder / name).read_bytes()) for name in (*RENEWED, "pki/ca.crt")},
        "served certificate": _digest(served),
        "use of the certificate on its disk": served == on_disk,
        # They read their kubeconfigs only as they start.
        **{f"process of {name}": lab.exec(host, "pgrep", "--exact", name) for name in _CLIENTS},
    }


def is_whole(snapshot: Path) -> bool:
    """etcd ends a snapshot with the SHA-256 of all before it."""
    try:
        database = (snapshot / "snapshot.db").read_bytes()
        with tarfile.open(snapshot / "kubernetes.tar.gz") as archive:
            names = {name.removeprefix("./") for name in archive.getnames()}
    except (OSError, EOFError, tarfile.TarError):
        return False
    is_private = not snapshot.stat().st_mode & 0o077
    return is_private and names >= _KEYS and hashlib.sha256(database[:-32]).digest() == database[-32:]


def of_snapshots(folder: Path, noun: str) -> Facts:
    present = sorted(folder.glob("*etcd-snapshot*"))
    named = [path for path in present if _SNAPSHOT.fullmatch(path.name)]
    return {
        f"newest {noun}": named[-1].name if named else None,
        f"count of {noun} folders": len(present),
        # One that is pruned while it is read has not been damaged.
        f"damaged {noun}": next((path.name for path in named if not is_whole(path) and path.exists()), None),
    }


def of_config_maps(lab: Lab) -> tuple[list[str], int]:
    """Their names, and etcd's revision."""
    listing = _get(lab, "namespaces/default/configmaps?labelSelector=campaign")
    return sorted(item["metadata"]["name"] for item in listing["items"]), int(listing["metadata"]["resourceVersion"])
