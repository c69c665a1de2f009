"""The kubeadm commands of a Windows node."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ....module_utils.cluster.snapshot import Cluster
from ....module_utils.release import releases
from ....module_utils.release.versions import Version
from ... import kubeconfigs
from ...executor.steps import Step
from .. import layout, steps
from ..records import Release, to_json
from . import packages


def discovery_kubeconfig(cluster: Cluster) -> str:
    return to_json(kubeconfigs.for_discovery(cluster))


def join_configuration(release: Release, token: str) -> str:
    # kubeadm would take a drive letter for the scheme of a URL, and refuse it.
    discovery = layout.DISCOVERY_KUBECONFIG.removeprefix("C:").replace("\\", "/")
    return to_json(
        {
            "apiVersion": releases.KUBEADM_API,
            "kind": "JoinConfiguration",
            "discovery": {"file": {"kubeConfigPath": discovery}, "tlsBootstrapToken": token},
            "nodeRegistration": {
                "name": release.node_name,
                "criSocket": layout.CONTAINERD_PIPE,
                # The service ignores kubeadm-flags.env, but kubeadm 1.35.0 cannot upgrade when it holds no flag.
                "kubeletExtraArgs": [{"name": "node-ip", "value": release.address}],
            },
            "patches": {"directory": layout.PATCHES},
            "timeouts": {"discovery": "1m0s", "kubeletHealthCheck": "1m30s", "tlsBootstrap": "2m0s"},
        }
    )


def _run(
    summary: str, versions: Mapping[str, Version], arguments: list[str], options: dict[str, Any], **handling: Any
) -> Step:
    # kubeadm's preflight runs the kubelet that it finds on the PATH.
    search_first = packages.folder("kubelet", versions["kubelet"])
    command = [packages.program("kubeadm", versions), *arguments]
    return steps.run(summary, command, timeout=600, options={"search_first": search_first, **options}, **handling)


def join(release: Release, environment: dict[str, str]) -> Step:
    return _run(
        f"join as {release.node_name} ({release.address}) with kubeadm {release.versions['kubeadm']}",
        release.versions,
        ["join", "--config", layout.JOIN_CONFIGURATION],
        {"starts_service": {"name": "kubelet", "after_printing": "[kubelet-check]"}},
        environment=environment,
        remedy="Correct that, then run the same command again: it cleans up, and starts over with a new token.",
        log=layout.KUBELET_LOG,
    )


def upgrade(kubeadm: Version, kubelet: Version, environment: dict[str, str]) -> Step:
    return _run(
        f"run kubeadm {kubeadm} upgrade node",
        {"kubeadm": kubeadm, "kubelet": kubelet},
        # Without --patches, kubeadm silently drops our settings.
        ["upgrade", "node", "--patches", layout.PATCHES],
        {},
        environment=environment,
        # The API server may be restarting.
        attempts=5,
    )


def reset(versions: Mapping[str, Version]) -> Step:
    """kubeadm reports most failures here as warnings, so callers delete what must be gone."""
    arguments = ["reset", "--force", "--cri-socket", layout.CONTAINERD_PIPE]
    return _run("run kubeadm reset", versions, arguments, {}, may_fail=True)
