"""For Calico without its operator: the Windows DaemonSet that the operator would render.

Felix talks to the API server itself, without Typha. Pods restart only when their node is drained.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from .....module_utils import names
from .....module_utils.errors import Refusal
from .....module_utils.release.versions import Version
from ... import host_process
from .state import WINDOWS_DAEMONSET

CNI_FILE = "10-calico.conflist"
_OLDEST = Version(3, 27, 0)
# From this release, one program and one Linux image hold nearly all of Calico.
COMBINED = Version(3, 33, 0)
_CONFIG_MAP = "cni-config-windows"
_NODE_SCRIPT = "start-calico-node.ps1"
# The runtime replaces this with the place of the image's files.
_IMAGE = "$env:CONTAINER_SANDBOX_MOUNT_POINT"
# By volume: the host's folder, and where the containers look for it.
_FOLDERS = {
    "cni-bin-dir": ("/opt/cni/bin", "/host/opt/cni/bin"),
    "cni-net-dir": ("/etc/cni/net.d", "/host/etc/cni/net.d"),
    "cni-log-dir": ("/var/log/calico/cni", "/var/log/calico/cni"),
    "var-run-calico": ("/var/run/calico", "/var/run/calico"),
    "var-lib-calico": ("/var/lib/calico", "/var/lib/calico"),
}
_INSTALLER_FOLDERS = ("cni-bin-dir", "cni-net-dir")
_SERVICE_FOLDERS = ("cni-net-dir", "cni-log-dir", "var-run-calico", "var-lib-calico")


def _name_and_tag(image: str) -> tuple[str, str]:
    match = re.fullmatch(r"([^@]+):([^:@/]+)(@.*)?", image)
    return (match[1], match[2]) if match else (image, "")


def windows_image(linux_image: str, variable: str) -> str:
    """Calico publishes NAME-windows beside each Linux image, with the same tag."""
    name, tag = _name_and_tag(linux_image)
    version = Version.parse_or_none(tag)
    if version is None:
        raise Refusal(f"Calico's version cannot be read from its image '{linux_image}'. Set {variable}.")
    if version < _OLDEST:
        raise Refusal(f"Calico {version} has no images for Windows. Upgrade it to {_OLDEST.minor_line} or newer.")
    # On Windows, the CNI plugin still has an image of its own.
    return f"{re.sub(r'/calico$', '/cni', name)}-windows:{tag}"


def _is_combined(image: str) -> bool:
    version = Version.parse_or_none(_name_and_tag(image)[1])
    return version is not None and version >= COMBINED


def _variables(values: Mapping[str, str], **fields: str) -> list[dict[str, Any]]:
    return [
        *({"name": name, "value": value} for name, value in values.items()),
        *({"name": name, "valueFrom": {"fieldRef": {"fieldPath": path}}} for name, path in fields.items()),
    ]


def _container(name: str, image: str, folders: tuple[str, ...], **fields: Any) -> dict[str, Any]:
    return {
        "name": name,
        "image": image,
        "securityContext": {"windowsOptions": {"hostProcess": True, "runAsUserName": r"NT AUTHORITY\system"}},
        "volumeMounts": [{"name": folder, "mountPath": _FOLDERS[folder][1]} for folder in folders],
        "terminationMessagePolicy": "FallbackToLogsOnError",
        **fields,
    }


def _calico_node(image: str, action: str) -> dict[str, Any]:
    if not _is_combined(image):
        return {"exec": {"command": [f"{_IMAGE}/CalicoWindows/calico-node.exe", f"-{action}"]}}
    words = [action] if action == "shutdown" else ["health", f"--{action}"]
    return {"exec": {"command": [f"{_IMAGE}/CalicoWindows/calico.exe", "component", "node", *words]}}


def _install_cni(image: str) -> list[str]:
    folder = f"{_IMAGE}/opt/cni/bin"
    return [f"{folder}/calico.exe", "component", "cni", "install"] if _is_combined(image) else [f"{folder}/install.exe"]


@dataclass(frozen=True)
class WindowsDaemonSet:
    namespace: str
    # The Linux DaemonSet's service account and pull secrets.
    linux_pod: Mapping[str, Any]
    node_image: str
    cni_image: str
    is_overlay: bool
    vni: str
    service_cidrs: list[str]
    dns_address: str
    dns_domain: str
    endpoint: dict[str, str]

    @property
    def _backend(self) -> str:
        return "vxlan" if self.is_overlay else "windows-bgp"

    def objects(self) -> list[dict[str, Any]]:
        def metadata(name: str) -> dict[str, Any]:
            return {"name": name, "namespace": self.namespace, "labels": {names.MANAGED_BY_LABEL: names.COLLECTION}}

        labels = {"k8s-app": WINDOWS_DAEMONSET}
        spec = {
            "selector": {"matchLabels": labels},
            "updateStrategy": {"type": "OnDelete"},
            "template": {"metadata": {"labels": labels}, "spec": self._pod()},
        }
        return [
            {
                "apiVersion": "v1",
                "kind": "ConfigMap",
                "metadata": metadata(_CONFIG_MAP),
                "data": {"config": self._cni(), _NODE_SCRIPT: host_process.read(_NODE_SCRIPT)},
            },
            {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata(WINDOWS_DAEMONSET), "spec": spec},
        ]

    def _pod(self) -> dict[str, Any]:
        felix = self._service(
            "felix",
            "felix-service.ps1",
            readinessProbe={**_calico_node(self.node_image, "felix-ready"), "timeoutSeconds": 10},
            livenessProbe={
                **_calico_node(self.node_image, "felix-live"),
                "timeoutSeconds": 10,
                "initialDelaySeconds": 10,
                "failureThreshold": 6,
            },
            lifecycle={"preStop": _calico_node(self.node_image, "shutdown")},
        )
        routing = [] if self.is_overlay else [self._service("confd", "confd/confd-service.ps1")]
        return {
            **{key: self.linux_pod[key] for key in ("serviceAccountName", "imagePullSecrets") if key in self.linux_pod},
            "nodeSelector": {names.OS_LABEL: "windows"},
            "tolerations": [{"operator": "Exists"}],
            "priorityClassName": "system-node-critical",
            "hostNetwork": True,
            "terminationGracePeriodSeconds": 5,
            "initContainers": self._installers(),
            "containers": [felix, self._node(), *routing],
            "volumes": [
                *(
                    {"name": name, "hostPath": {"path": paths[0], "type": "DirectoryOrCreate"}}
                    for name, paths in _FOLDERS.items()
                ),
                host_process.scripts_volume(_CONFIG_MAP),
            ],
        }

    def _node(self) -> dict[str, Any]:
        """With VXLAN, Calico can be told which adapter gets the virtual switch."""
        node = self._service("node", "node-service.ps1")
        if not self.is_overlay:
            return node
        return {
            **node,
            "args": [host_process.mounted(_NODE_SCRIPT)],
            "env": [*node["env"], *_variables({}, NODE_ADDRESS="status.hostIP")],
            "volumeMounts": [*node["volumeMounts"], host_process.SCRIPTS_MOUNT],
        }

    def _installers(self) -> list[dict[str, Any]]:
        shared = {
            "SLEEP": "false",
            "CNI_PLUGIN_TYPE": "Calico",
            "CNI_BIN_DIR": "/host/opt/cni/bin",
            "CNI_CONF_NAME": CNI_FILE,
        }
        values = {
            **shared,
            **self.endpoint,
            "CNI_NET_DIR": "/etc/cni/net.d",
            "KUBERNETES_DNS_SERVERS": self.dns_address,
            "KUBERNETES_SERVICE_CIDRS": ",".join(self.service_cidrs),
            "VXLAN_VNI": self.vni,
        }
        template = {
            "name": "CNI_NETWORK_CONFIG",
            "valueFrom": {"configMapKeyRef": {"name": _CONFIG_MAP, "key": "config"}},
        }
        return [
            _container(
                "uninstall-calico",
                self.node_image,
                _INSTALLER_FOLDERS,
                args=[f"{_IMAGE}/uninstall-calico.ps1"],
                env=_variables({**shared, "CNI_NET_DIR": "/host/etc/cni/net.d"}),
            ),
            _container(
                "install-cni",
                self.cni_image,
                _INSTALLER_FOLDERS,
                command=_install_cni(self.cni_image),
                env=[*_variables(values, KUBERNETES_NODE_NAME="spec.nodeName"), template],
            ),
        ]

    def _service(self, name: str, script: str, **fields: Any) -> dict[str, Any]:
        values = {
            **self.endpoint,
            "CALICO_DISABLE_FILE_LOGGING": "false",
            "CALICO_MANAGE_CNI": "true",
            "CALICO_NETWORKING_BACKEND": self._backend,
            "CLUSTER_TYPE": "k8s,windows" if self.is_overlay else "k8s,bgp,windows",
            "CNI_PLUGIN_TYPE": "Calico",
            "DATASTORE_TYPE": "kubernetes",
            "FELIX_DEFAULTENDPOINTTOHOSTACTION": "ACCEPT",
            "FELIX_HEALTHENABLED": "true",
            "FELIX_IPV6SUPPORT": "false",
            "IP": "autodetect",
            "IP6": "none",
            "IP_AUTODETECTION_METHOD": "kubernetes-internal-ip",
            "KUBE_NETWORK": "Calico.*",
            "VXLAN_VNI": self.vni,
            "WAIT_FOR_DATASTORE": "true",
        }
        return _container(
            name,
            self.node_image,
            _SERVICE_FOLDERS,
            args=[f"{_IMAGE}/CalicoWindows/{script}"],
            workingDir=f"{_IMAGE}/CalicoWindows/",
            env=_variables(values, NODENAME="spec.nodeName", NAMESPACE="metadata.namespace"),
            **fields,
        )

    def _cni(self) -> str:
        """The installer fills in the words between double underscores."""
        routes = [{"Type": "SDNROUTE", "DestinationPrefix": cidr, "NeedEncap": True} for cidr in self.service_cidrs]
        policies = [{"Type": "OutBoundNAT", "ExceptionList": self.service_cidrs}, *routes]
        plugin = {
            "type": "calico",
            "name": "Calico",
            "mode": self._backend,
            "vxlan_mac_prefix": "0E-2A",
            "vxlan_vni": int(self.vni),
            "mtu": 0,
            "windows_use_single_network": True,
            "windows_loopback_DSR": "__DSR_SUPPORT__",
            "capabilities": {"dns": True},
            "datastore_type": "kubernetes",
            "nodename": "__KUBERNETES_NODE_NAME__",
            "nodename_file": "__NODENAME_FILE__",
            "nodename_file_optional": True,
            "log_file_path": "c:/var/log/calico/cni/cni.log",
            "ipam": {"type": "calico-ipam", "subnet": "usePodCidr"},
            "policy": {"type": "k8s"},
            "kubernetes": {"kubeconfig": "c:/etc/cni/net.d/calico-kubeconfig"},
            "DNS": {"Nameservers": [self.dns_address], "Search": [f"svc.{self.dns_domain}"]},
            "policies": [{"Name": "EndpointPolicy", "Value": policy} for policy in policies],
        }
        return json.dumps({"name": "Calico", "cniVersion": "0.3.1", "plugins": [plugin]}, indent=2)
