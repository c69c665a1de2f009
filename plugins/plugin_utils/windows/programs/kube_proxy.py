"""kube-proxy on Windows, in a HostProcess pod or as a service."""

from __future__ import annotations

from dataclasses import replace

from ....module_utils import names
from ....module_utils.cluster.snapshot import Cluster
from ....module_utils.release import differences
from ...executor.steps import Step
from .. import layout, steps
from ..facts import HostFacts
from ..host_process import HostProcess, kubeconfig
from ..networks.base import PodNetwork
from ..records import Release, to_json
from ..services import Service, logged
from . import kubelet, packages

NAME = "kube-proxy"
HEALTH_PORT = 10256
DAEMONSET = HostProcess(
    NAME,
    node_selector={names.KUBE_PROXY_LABEL: "daemonset"},
    readiness={"host": "127.0.0.1", "port": HEALTH_PORT, "path": "/livez"},
    cluster_role="system:node-proxier",
)
# Each mode has a settings file of its own, so a pod that lingers cannot start a second proxy beside the service.
_SERVICE_SETTINGS = layout.CONFIG + r"\kube-proxy-service.json"
_SERVICE_KUBECONFIG = layout.CONFIG + r"\kube-proxy-kubeconfig.json"
MANAGED_FILES = (DAEMONSET.script_path, DAEMONSET.settings_path, _SERVICE_SETTINGS, _SERVICE_KUBECONFIG)


def mode(release: Release | None) -> str:
    return release.labels.get(names.KUBE_PROXY_LABEL, "none") if release else "none"


def files(release: Release, cluster: Cluster, network: PodNetwork) -> dict[str, str]:
    if mode(release) == "none":
        return {}
    settings = {"network": network.hns_name, "source_address": network.source_address()}
    if mode(release) == "service":
        return {
            DAEMONSET.script_path: DAEMONSET.script,
            _SERVICE_SETTINGS: to_json(settings),
            _SERVICE_KUBECONFIG: kubelet.kubeconfig_text(cluster),
        }
    command = {
        "program": packages.program(NAME, release.versions),
        "arguments": steps.command_line(_arguments(release, network, DAEMONSET.kubeconfig_path)),
    }
    return DAEMONSET.files(cluster.api_server, command | settings)


def superseded_files(cluster: Cluster) -> dict[str, str]:
    return {_SERVICE_KUBECONFIG: kubeconfig(cluster.api_server, layout.CA_CERTIFICATE, layout.KUBE_PROXY_TOKEN)}


def holds_shared_token(facts: HostFacts) -> bool:
    """The first release gave every service the same token. It now uses its node's certificate."""
    return layout.KUBE_PROXY_TOKEN in facts.hashes


def give_up_shared_token(cluster: Cluster) -> list[Step]:
    """For a service that has stopped."""
    return [
        steps.write(_SERVICE_KUBECONFIG, kubelet.kubeconfig_text(cluster), shown=True),
        steps.remove(layout.KUBE_PROXY_TOKEN),
    ]


def service(release: Release, network: PodNetwork, system_root: str) -> Service:
    arguments = [
        *logged(release.versions, layout.KUBE_PROXY_LOG),
        packages.program(NAME, release.versions),
        "--windows-service",
        *_arguments(release, network, _SERVICE_KUBECONFIG),
    ]
    # The source address comes from the node's subnet, which is known only once the pod network exists.
    shell = rf"{system_root}\System32\WindowsPowerShell\v1.0\powershell.exe"
    script = [shell, *DAEMONSET.script_arguments(_SERVICE_SETTINGS), "-SourceOnly"]
    finder = steps.run("find kube-proxy's source address", script, timeout=660)
    return replace(service_policy(), arguments=arguments, last_flag_from=finder)


def service_policy() -> Service:
    """The service without its command line."""
    return Service(NAME, [], layout.KUBE_PROXY_LOG, ["hns"], health_url=f"http://127.0.0.1:{HEALTH_PORT}/livez")


def _arguments(release: Release, network: PodNetwork, kubeconfig_path: str) -> list[str]:
    # A feature gate is passed only where it is off by default, since later releases drop it.
    gate = [] if release.versions[NAME] in differences.KUBE_PROXY_HAS_DSR_GATE_ON else ["--feature-gates=WinDSR=true"]
    return [
        "--proxy-mode=kernelspace",
        f"--hostname-override={release.node_name}",
        f"--bind-address={release.address}",
        f"--healthz-bind-address=0.0.0.0:{HEALTH_PORT}",
        f"--network-name={network.hns_name}",
        f"--kubeconfig={kubeconfig_path}",
        *(["--enable-dsr=true", *gate] if network.needs_dsr else []),
    ]
