"""The Secret through which a joining control-plane host gets the cluster's certificates."""

from __future__ import annotations

from ..kubeadm import Document, run_kubeadm
from ..shell import Shell, which
from .local_api import local_client
from .manifests import manifest

_SECRETS = "/api/v1/namespaces/kube-system/secrets"


def share(shell: Shell, configuration: Document, key: str, check_mode: bool) -> list[str]:
    server = manifest("kube-apiserver")
    init = {
        "apiVersion": configuration["apiVersion"],
        "kind": "InitConfiguration",
        "certificateKey": key,
        # kubeadm would look for a default route, which a host need not have.
        "localAPIEndpoint": {"advertiseAddress": server.flag("advertise-address") if server else ""},
    }
    if not check_mode:
        command = ("init", "phase", "upload-certs", "--upload-certs", "--skip-certificate-key-print")
        run_kubeadm(shell, which("kubeadm") or "kubeadm", *command, documents=[init, configuration])
    return ["share the control plane's certificates"]


def withdraw(check_mode: bool) -> list[str]:
    client = local_client()
    secret = client.find(f"{_SECRETS}/kubeadm-certs")
    if not secret:
        return []
    owners = [owner["name"] for owner in secret["metadata"].get("ownerReferences", [])]
    for name in [] if check_mode else [*owners, "kubeadm-certs"]:
        client.delete(f"{_SECRETS}/{name}")
    return ["delete the Secret kubeadm-certs"]
