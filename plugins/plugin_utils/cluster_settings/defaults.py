"""kubeadm's documents as it stores them when nothing is set, and what it leaves out of them."""

from __future__ import annotations

import ipaddress
from collections.abc import Mapping
from typing import Any

from ...module_utils.cluster.snapshot import CLUSTER_CONFIGURATION, KUBELET_CONFIGURATION, PROXY_CONFIGURATION, Cluster
from ...module_utils.linux import paths
from ...module_utils.release.releases import DEFAULT_IMAGE_REPOSITORY
from ..kubelet import fields

_LOGGING = {
    "flushFrequency": 0,
    "options": {"json": {"infoBufferSize": "0"}, "text": {"infoBufferSize": "0"}},
    "verbosity": 0,
}


def _durations(*names: str) -> dict[str, str]:
    return dict.fromkeys(names, "0s")


_CLUSTER = {
    **{name: {} for name in ("apiServer", "controllerManager", "scheduler", "dns", "proxy")},
    "caCertificateValidityPeriod": "87600h0m0s",
    "certificateValidityPeriod": "8760h0m0s",
    "certificatesDir": str(paths.PKI),
    "clusterName": "kubernetes",
    "encryptionAlgorithm": "RSA-2048",
    "etcd": {"local": {"dataDir": str(paths.ETCD_DATA)}},
    "imageRepository": DEFAULT_IMAGE_REPOSITORY,
    "networking": {"dnsDomain": "cluster.local", "serviceSubnet": "10.96.0.0/12"},
}
_KUBELET = {
    **_durations("cpuManagerReconcilePeriod", "evictionPressureTransitionPeriod", "fileCheckFrequency"),
    **_durations("httpCheckFrequency", "imageMaximumGCAge", "imageMinimumGCAge", "nodeStatusReportFrequency"),
    **_durations("nodeStatusUpdateFrequency", "runtimeRequestTimeout", "shutdownGracePeriod", "syncFrequency"),
    **_durations("shutdownGracePeriodCriticalPods", "streamingConnectionIdleTimeout", "volumeStatsAggPeriod"),
    "authorization": {"mode": "Webhook", "webhook": _durations("cacheAuthorizedTTL", "cacheUnauthorizedTTL")},
    "cgroupDriver": "systemd",
    "clusterDomain": "cluster.local",
    "containerRuntimeEndpoint": "",
    "crashLoopBackOff": {},
    "healthzBindAddress": "127.0.0.1",
    "healthzPort": 10248,
    "logging": _LOGGING,
    "memorySwap": {},
    "rotateCertificates": True,
    "staticPodPath": str(paths.MANIFESTS),
}
_SYNC = _durations("minSyncPeriod", "syncPeriod")
_PROXY = {
    **dict.fromkeys(("detectLocalMode", "healthzBindAddress", "hostnameOverride", "metricsBindAddress"), ""),
    **dict.fromkeys(("mode", "portRange", "showHiddenMetricsForVersion"), ""),
    **dict.fromkeys(("bindAddressHardFail", "enableProfiling"), False),
    **dict.fromkeys(("nodePortAddresses", "oomScoreAdj")),
    "bindAddress": "0.0.0.0",
    "clientConnection": {
        "acceptContentTypes": "",
        "burst": 0,
        "contentType": "",
        "kubeconfig": "/var/lib/kube-proxy/kubeconfig.conf",
        "qps": 0,
    },
    "configSyncPeriod": "0s",
    "conntrack": {
        **dict.fromkeys(("maxPerCore", "min", "tcpCloseWaitTimeout", "tcpEstablishedTimeout")),
        **_durations("udpStreamTimeout", "udpTimeout"),
        "tcpBeLiberal": False,
    },
    "detectLocal": {"bridgeInterface": "", "interfaceNamePrefix": ""},
    "iptables": {**_SYNC, "localhostNodePorts": None, "masqueradeAll": False, "masqueradeBit": None},
    "ipvs": {
        **_SYNC,
        **_durations("tcpFinTimeout", "tcpTimeout", "udpTimeout"),
        "excludeCIDRs": None,
        "scheduler": "",
        "strictARP": False,
    },
    "logging": _LOGGING,
    "nftables": {**_SYNC, "masqueradeAll": False, "masqueradeBit": None},
    "winkernel": {
        **dict.fromkeys(("networkName", "rootHnsEndpointName", "sourceVip"), ""),
        **dict.fromkeys(("enableDSR", "forwardHealthCheckVip"), False),
    },
}


def documents(cluster: Cluster) -> dict[str, dict[str, Any]]:
    """By kind. Some defaults follow from settings that the cluster keeps for life."""
    services = ipaddress.ip_network(cluster.service_cidr.split(",")[0].strip() or "10.96.0.0/12", strict=False)
    authentication = {
        "anonymous": {"enabled": False},
        "webhook": {"cacheTTL": "0s", "enabled": True},
        "x509": {"clientCAFile": f"{cluster.configuration.get('certificatesDir') or paths.PKI}/ca.crt"},
    }
    return {
        CLUSTER_CONFIGURATION: _CLUSTER,
        KUBELET_CONFIGURATION: {**_KUBELET, "authentication": authentication, "clusterDNS": [str(services[10])]},
        PROXY_CONFIGURATION: {**_PROXY, "clusterCIDR": cluster.pod_cidr},
    }


def omitted(kind: str, document: Mapping[str, Any]) -> dict[str, Any]:
    """The fields that kubeadm would not store, since they say what their absence says."""
    if kind != KUBELET_CONFIGURATION:
        return {}
    return {
        key: value
        for key, value in document.items()
        if key not in _KUBELET and key != "resolvConf"
        if value in ("", []) or (key in fields.PLAIN and value == 0)
    }
