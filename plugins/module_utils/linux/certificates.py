"""Reads a host's certificates, and never their keys."""

from __future__ import annotations

import base64
import re
from pathlib import Path

from . import files, kubelet, paths
from .control_plane.manifests import manifest
from .facts import Pki

KUBECONFIGS = ("admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----.*?-----END CERTIFICATE-----\n?", re.DOTALL)


def read_pki() -> Pki:
    """The API server's flags say where the cluster keeps them, also when the cluster cannot be asked."""
    server = manifest("kube-apiserver")
    if not server:
        return Pki()
    folder = server.certificates_folder
    found = [*sorted(folder.glob("*.crt")), *sorted(folder.glob("etcd/*.crt")), Path(server.flag("etcd-certfile"))]
    pems = {name_in(folder, path): certificates_in(files.read(path)) for path in found if path.is_file()}
    pems.update({name: _client_of(paths.KUBERNETES / name) for name in KUBECONFIGS})
    with_keys = [name for name in pems if (folder / name).with_suffix(".key").exists()]
    return Pki(
        folder=str(folder),
        pems={name: pem for name, pem in pems.items() if pem},
        with_keys=with_keys + [name for name in KUBECONFIGS if _embeds(paths.KUBERNETES / name)],
        roots_client=_client_of(paths.ROOTS_KUBECONFIG) if _embeds(paths.ROOTS_KUBECONFIG) else "",
    )


def name_in(folder: Path, path: Path) -> str:
    return str(path.relative_to(folder) if folder in path.parents else path)


def client_certificate() -> str:
    return _client_of(paths.KUBELET_KUBECONFIG)


def certificates_in_kubeconfig(kubeconfig: str | None, key: str) -> str:
    path = kubelet.scalar(kubeconfig, key)
    try:
        embedded = base64.b64decode(kubelet.scalar(kubeconfig, f"{key}-data")).decode()
    except ValueError:
        embedded = ""
    return certificates_in(files.read(paths.KUBERNETES / path) if path else embedded)


def certificates_in(pem: str | None) -> str:
    """Only the certificates: the kubelet keeps its private key in the same file."""
    return "".join(_CERTIFICATE.findall(pem or ""))


def _embeds(kubeconfig: Path) -> bool:
    text = files.read(kubeconfig)
    return bool(kubelet.scalar(text, "client-key-data")) and not kubelet.scalar(text, "client-certificate")


def _client_of(kubeconfig: Path) -> str:
    return certificates_in_kubeconfig(files.read(kubeconfig), "client-certificate")
