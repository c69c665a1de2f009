"""What a fleet in the lab is like, read with nothing of the product's."""

from __future__ import annotations

import hashlib
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tests.lab.api import Lab
from tests.lab.layout import API_PORT
from tests.oracle.differences import by_flag, parsed
from tests.oracle.settings import FILE_NAMES, authority

_FILES = {
    "linux": (
        *("etc/containerd", "etc/kubernetes", "etc/systemd/system", "etc/default/kubelet", "etc/crictl.yaml"),
        *("etc/cni", "etc/sysctl.d", "etc/modules-load.d", "usr/local", "opt/cni/bin"),
        *("var/lib/kubelet/config.yaml", "var/lib/kubelet/kubeadm-flags.env", "var/lib/kubelet/instance-config.yaml"),
    ),
    "windows": (
        *("c/k/config", "c/k/patches", "c/k/crictl.exe", "c/etc/cni", "c/opt/cni/bin"),
        *("c/var/lib/kubelet/config.yaml", "c/var/lib/kubelet/kubeadm-flags.env"),
    ),
}
# Each cluster and each lab has keys of its own, and kubeadm's scratch folder is no setting.
_NOT_COMPARED = re.compile(r"etc/kubernetes/(pki/|tmp/|[\w-]+\.conf$)|\.token$|/lab\.crt$")
_OWN_CA = re.compile(r'(?<="certificate-authority-data": ")[^"]+')
_CONFIG_MAPS = ("kubeadm-config", "kubelet-config", "kube-proxy", "kube-flannel-cfg")
# What a service really runs with.
_SERVICE = """
import json, os, subprocess, sys
pid = subprocess.check_output(["systemctl", "show", "--property=MainPID", "--value", sys.argv[1]], text=True).strip()
arguments, environment = (open(f"/proc/{pid}/{name}").read().split("\\0") for name in ("cmdline", "environ"))
print(json.dumps({
    "arguments": dict.fromkeys(arguments, True),
    "proxy": sorted(line for line in environment if "_proxy=" in line.lower()),
    "runs a deleted program": os.readlink(f"/proc/{pid}/exe").endswith("(deleted)"),
}))
"""


def _files(disk: Path, system: str) -> Iterator[tuple[str, Any]]:
    for top in _FILES[system]:
        for path in (disk / top, *(disk / top).rglob("*")):
            name = str(path.relative_to(disk))
            if path.is_symlink():
                yield name, str(path.readlink())
            elif path.is_file() and not _NOT_COMPARED.search(name):
                content, mode = path.read_bytes(), oct(path.stat().st_mode & 0o777)
                is_text = len(content) < 2**16 and b"\0" not in content
                held = (
                    parsed(name, _OWN_CA.sub("", content.decode())) if is_text else hashlib.sha256(content).hexdigest()
                )
                yield name, {"mode": mode, "holds": held}


def _linux(lab: Lab, host: str) -> dict[str, Any]:
    trusted = lab.exec(host, "cat", "/etc/ssl/certs/ca-certificates.crt")
    return {
        "configz": json.loads(lab.kubectl("get", f"--raw=/api/v1/nodes/{host}/proxy/configz")),
        "containerd config dump": tomllib.loads(lab.exec(host, "containerd", "config", "dump")),
        **{name: json.loads(lab.exec(host, "python3", "-c", _SERVICE, name)) for name in ("kubelet", "containerd")},
        "trusted CAs": {name: authority(name).decode() in trusted for name in FILE_NAMES},
        "files": dict(_files(lab.disk(host), "linux")),
    }


def _windows(lab: Lab, host: str) -> dict[str, Any]:
    """Its kubelet is a stand-in, which serves no configz."""
    held = json.loads(lab.exec(host, "python3", "-m", "tests.lab.windows.system.inspect"))
    services = {key: values for key, values in held["registry"].items() if re.search(r"\\Services\\[\w-]+$", key)}
    return {
        # That address is from the node's pod range, which depends on the order of the joins.
        "services": json.loads(re.sub(r"--source-vip=[0-9.]+", "--source-vip", json.dumps(services))),
        "trusted CAs": sorted(key for key in held["registry"] if "\\Certificates\\" in key),
        "programs": dict.fromkeys((path for path in held["processes"].values() if "\\versions\\" in path), True),
        "firewall": sorted(held["firewall"]),
        **{name: held[name] for name in ("exclusions", "features")},
        "files": dict(_files(lab.disk(host), "windows")),
    }


def _served_names(lab: Lab, host: str) -> dict[str, bool]:
    connect = f"openssl s_client -connect {lab.address(host)}:{API_PORT} </dev/null 2>/dev/null"
    names = lab.exec(host, "sh", "-c", f"{connect} | openssl x509 -noout -ext subjectAltName").splitlines()[1]
    return dict.fromkeys(names.strip().split(", "), True)


def _objects(lab: Lab) -> Iterator[tuple[str, Any]]:
    kinds = "configmaps,daemonsets,deployments,pods,nodes,runtimeclasses,validatingadmissionpolicybindings"
    for found in lab.get(kinds, "--all-namespaces")["items"]:
        kind, about = found["kind"], found["metadata"]
        title = f"{kind} {about['name']}"
        if kind == "ConfigMap" and about["name"] in _CONFIG_MAPS:
            yield title, {key: parsed(".yaml", text) for key, text in found["data"].items()}
        elif kind in ("DaemonSet", "Deployment"):
            yield title, by_flag(found["spec"]["template"]["spec"])
        elif kind == "Pod" and "kubernetes.io/config.mirror" in about.get("annotations", {}):
            yield title, {"labels": about["labels"], **by_flag(found["spec"])}
        elif kind == "Node":
            info, status = found["status"]["nodeInfo"], found["status"]
            taints = {
                f"{each['key']}:{each['effect']}": each.get("value", "") for each in found["spec"].get("taints", [])
            }
            versions = [info["kubeletVersion"], info["containerRuntimeVersion"]]
            yield title, {"labels": about["labels"], "taints": taints, "runs": versions, "has": status["allocatable"]}
        elif kind in ("RuntimeClass", "ValidatingAdmissionPolicyBinding"):
            yield title, {"exists": True, "actions": found.get("spec", {}).get("validationActions")}


def read_fleet(lab: Lab) -> dict[str, Any]:
    return {
        **dict(_objects(lab)),
        **{host: _linux(lab, host) for host in lab.hosts("cp", "linux")},
        **{host: _windows(lab, host) for host in lab.hosts("win")},
        "served names": {host: _served_names(lab, host) for host in lab.hosts("cp")},
    }
