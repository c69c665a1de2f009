"""What kubeadm makes of its documents and patches, in small. control_plane/test_manifest_edits.py asks the real one."""

from __future__ import annotations

import datetime
import ipaddress
import json
from functools import cache

import yaml
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

_KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))
_MERGE_KEYS = {"containers": "name", "env": "name", "volumes": "name", "volumeMounts": "mountPath"}
_SECTIONS = {
    "kube-apiserver": "apiServer",
    "kube-controller-manager": "controllerManager",
    "kube-scheduler": "scheduler",
}


def manifests(documents, patches=None):
    """`patches` are the files' texts by name."""
    init, cluster = documents[:2]
    address, pki = init["localAPIEndpoint"]["advertiseAddress"], cluster.get("certificatesDir", "/etc/kubernetes/pki")
    own_flags = {
        "etcd": {"data-dir": "/var/lib/etcd", "snapshot-count": "10000"},
        "kube-apiserver": {
            "advertise-address": address,
            "authorization-mode": "Node,RBAC",
            "tls-cert-file": f"{pki}/apiserver.crt",
        },
        "kube-controller-manager": {"bind-address": "127.0.0.1"},
        "kube-scheduler": {"bind-address": "127.0.0.1"},
    }
    if "external" in cluster.get("etcd", {}):
        del own_flags["etcd"]
        own_flags["kube-apiserver"]["etcd-servers"] = ",".join(cluster["etcd"]["external"]["endpoints"])
    pods = {name: _pod(name, flags, cluster, pki) for name, flags in own_flags.items()}
    for file, text in sorted((patches or {}).items()):
        for name in (name for name in pods if file.startswith(name)):
            patch = json.loads(text)
            pods[name] = _operated(pods[name], patch) if "+json." in file else _patched(pods[name], patch)
    return {name: _text(json.dumps(pod)) for name, pod in pods.items()}


def certificate(documents, phase):
    init, cluster = documents[:2]
    etcd = cluster.get("etcd", {}).get("local", {})
    extra = {
        "apiserver": ["kubernetes", *cluster.get("apiServer", {}).get("certSANs", [])],
        "etcd-server": ["localhost", *etcd.get("serverCertSANs", [])],
        "etcd-peer": ["localhost", *etcd.get("peerCertSANs", [])],
    }
    return certificate_for(init["localAPIEndpoint"]["advertiseAddress"], *extra[phase])


def certificate_for(*names):
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "server")])
    times = datetime.datetime(2020, 1, 1), datetime.datetime(2040, 1, 1)
    builder = x509.CertificateBuilder(subject, subject, _KEY.public_key(), 1, *times)
    listed = x509.SubjectAlternativeName(sorted(set(map(_name, names)), key=repr))
    return builder.add_extension(listed, critical=False).sign(_KEY, None).public_bytes(Encoding.PEM).decode()


@cache
def _text(pod):
    return yaml.safe_dump(json.loads(pod))


def _name(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name.lower())


def _pod(name, flags, cluster, pki):
    own = (cluster.get("etcd", {}).get("local") if name == "etcd" else cluster.get(_SECTIONS[name])) or {}
    extra = [(item["name"], item["value"]) for item in own.get("extraArgs", [])]
    pairs = sorted([*(pair for pair in flags.items() if pair[0] not in dict(extra)), *extra])
    volumes = [{"name": "certs", "hostPath": pki, "mountPath": pki}, *own.get("extraVolumes", [])]
    volumes.sort(key=lambda volume: volume["name"])
    repository = own.get("imageRepository") or cluster.get("imageRepository") or "registry.k8s.io"
    tag = own.get("imageTag", "3.5.21-0") if name == "etcd" else cluster["kubernetesVersion"]
    container = {
        "name": name,
        "image": f"{repository}/{name}:{tag}",
        "command": [name, *(f"--{flag}={value}" for flag, value in pairs)],
        "volumeMounts": [
            {key: one[key] for key in ("name", "mountPath", "readOnly") if one.get(key)} for one in volumes
        ],
        **({"env": own["extraEnvs"]} if own.get("extraEnvs") else {}),
    }
    sources = [
        {"name": one["name"], "hostPath": {"path": one["hostPath"], "type": one.get("pathType", "")}} for one in volumes
    ]
    return {"metadata": {"name": name}, "spec": {"containers": [container], "volumes": sources}}


def _patched(there, patch, name=""):
    if isinstance(patch, dict) and isinstance(there, dict):
        merged = {**there, **{key: _patched(there.get(key), value, key) for key, value in patch.items()}}
        return {key: value for key, value in merged.items() if value is not None}
    if name in _MERGE_KEYS and there:
        by_key = [{item[_MERGE_KEYS[name]]: item for item in items} for items in (there, patch)]
        return list(_patched(*by_key).values())
    return patch


def _operated(pod, operations):
    for operation in operations:
        if operation["op"] == "replace" and operation["path"] in ("/metadata", "/spec"):
            pod[operation["path"][1:]] = operation["value"]
            continue
        assert (operation["op"], operation["path"]) == ("add", "/spec/containers/0/command/-"), "not modelled"
        pod["spec"]["containers"][0]["command"].append(operation["value"])
    return pod
