"""Which of a pod's emptyDir volumes hold data, and which its owner is known to treat as scratch."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Any, Collection, Mapping

SAFE_TO_EVICT = "cluster-autoscaler.kubernetes.io/safe-to-evict"
_SAFE_VOLUMES = f"{SAFE_TO_EVICT}-local-volumes"
_APP_LABELS = ("app.kubernetes.io/name", "k8s-app", "app")

# Names that tell their purpose in any pod: a CSI controller's socket, and what injected sidecars bring.
_IN_ANY_POD = re.compile(
    "socket-dir"
    "|istio-(data|envoy)|workload-socket|credential-socket|workload-certs"
    "|linkerd-proxy-init-xtables-lock"
    "|(opentelemetry|datadog)-auto-instrumentation(-.+)?"
)
# Names that could mean anything elsewhere, by the add-on's name or by a label that only its operator sets.
_IN_ADD_ON = {
    "metrics-server": "tmp|tmp-dir",
    "ingress-nginx": "modules",
    "nginx-ingress": "nginx-(etc|lib|state|log|cache)",
    "traefik": "data|tmp|plugins",
    "envoy": "envoy-(admin|config)",
    "kong": ".+-(prefix-dir|tmp)",
    "controller.csi.trident.netapp.io": "asup-dir",
    "rook-ceph-operator": "rook-config|default-config-dir",
    "rook-ceph-tools": "ceph-config",
    "rook_cluster": "ceph-daemon-data|ceph-conf-emptydir",
    "longhorn-ui": "nginx-(cache|config)|var-run",
    "cloudnative-pg": "scratch-data",
    "cnpg.io/cluster": "scratch-data|plugins",
    "postgresql.cnpg.io": "scratch-data|plugins",
    "kubernetes-dashboard(-.+)?|(kubernetes|dashboard)-metrics-scraper": "tmp-volume",
    "argocd-(repo-)?server": "tmp|gpg-keyring|helm-working-dir|var-files|plugins(-home)?|styles",
    "argocd-.+-controller": "(.+-)?tmp|gpg-keyring|argocd-home",
    "argocd-dex-server": "static-files|dexconfig",
    "source-controller": "data|tmp",
    "(kustomize|helm|notification)-controller": "temp",
    "velero": "plugins|scratch",
    "hubble-ui": "tmp-dir",
    "prometheus-adapter": "tmpfs|volume-serving-cert",
}


def empty_dirs_with_data(pod: Mapping[str, Any], known_as: Collection[str]) -> tuple[str, ...]:
    """`known_as` are the name of the pod's workload and the API group of its controller."""
    volumes = pod["spec"].get("volumes") or ()
    # Any medium but the default is memory.
    on_disk = [volume["name"] for volume in volumes if "emptyDir" in volume and not volume["emptyDir"].get("medium")]
    annotations = pod["metadata"].get("annotations") or {}
    if not on_disk or annotations.get(SAFE_TO_EVICT) == "true":
        return ()
    declared = annotations.get(_SAFE_VOLUMES, "").split(",")
    labels = pod["metadata"].get("labels") or {}
    names = {*known_as, *labels, *(labels.get(key, "") for key in _APP_LABELS)}
    patterns = [_IN_ANY_POD, *(pattern for name in names for pattern in _scratch_of(name))]
    return tuple(name for name in on_disk if name not in declared and not any(p.fullmatch(name) for p in patterns))


@lru_cache(maxsize=None)
def _scratch_of(name: str) -> list[re.Pattern[str]]:
    return [re.compile(volumes) for add_on, volumes in _IN_ADD_ON.items() if re.fullmatch(add_on, name)]
