"""kubeadm's configuration documents."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....module_utils.cluster.snapshot import CLUSTER_CONFIGURATION, Cluster
from ....module_utils.cluster.taints import Taint
from ....module_utils.errors import Refusal
from ....module_utils.linux import paths
from ....module_utils.linux.kubeadm import Document, render
from ....module_utils.merging import merged
from ....module_utils.names import CONTROL_PLANE_COMPONENTS
from ....module_utils.release.differences import KUBEADM_REFUSES_CGROUP_V1, KUBEADM_REJECTS_GATE
from ....module_utils.release.versions import Version
from ... import kubeconfigs
from ...cluster_settings.wanted import documents
from ..settings import DOCUMENT_APIS
from ..site import Site, section
from ..situation import LinuxHost
from . import kubelet

_CONTROL_PLANE_TAINT = "node-role.kubernetes.io/control-plane:NoSchedule"


def document(kind: str, *layers: Document) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for layer in layers:
        result = merged(result, layer)
    return {**result, "apiVersion": DOCUMENT_APIS[kind], "kind": kind}


def init_documents(site: Site, host: LinuxHost, patches: Document, token: str) -> list[Document]:
    wanted, sets = site.control_plane, documents(site)
    cluster = {
        "kubernetesVersion": f"v{host.target_version}",
        "networking": {
            "podSubnet": ",".join(wanted.kube_pods_subnet),
            "serviceSubnet": ",".join(wanted.kube_service_addresses),
        },
    }
    init = {
        "localAPIEndpoint": {"advertiseAddress": host.address},
        # kubeadm insists on making a token, and its own would last for a day.
        "bootstrapTokens": [{"token": token, "ttl": "5m0s"}],
        **patches,
    }
    return [
        document("InitConfiguration", init, registered(site, host, "InitConfiguration")),
        document("ClusterConfiguration", cluster, sets["ClusterConfiguration"]),
        *(document(kind, sets[kind]) for kind in ("KubeletConfiguration", "KubeProxyConfiguration")),
    ]


def join_document(site: Site, host: LinuxHost, patches: Document, token: str, certificate_key: str | None) -> Document:
    if not site.cluster:
        raise Refusal("A join needs `cluster`, the result of kube_cluster_info.")
    ours: dict[str, Any] = {
        "discovery": {"file": {"kubeConfigPath": str(paths.DISCOVERY)}, "tlsBootstrapToken": token},
        # kubeadm's own would have a kubelet that cannot start waited on for nine minutes.
        "timeouts": {"discovery": "2m0s", "kubeletHealthCheck": "1m0s", "tlsBootstrap": "2m0s"},
        **patches,
    }
    # A cluster may keep its certificates elsewhere than in pki, and its kubelets then look for the CA there.
    folder = site.cluster.configuration.get("certificatesDir")
    ours.update({"caCertPath": f"{folder}/ca.crt"} if folder else {})
    theirs = registered(site, host, "JoinConfiguration")
    if not certificate_key:
        return document("JoinConfiguration", ours, {key: theirs[key] for key in theirs if key != "controlPlane"})
    first = site.extra("InitConfiguration").get("localAPIEndpoint", {})
    endpoint = _without_blanks({"advertiseAddress": host.address, "bindPort": first.get("bindPort")})
    ours["controlPlane"] = {"certificateKey": certificate_key, "localAPIEndpoint": endpoint}
    return document("JoinConfiguration", ours, theirs)


def kubeconfig(cluster: Cluster, token: str = "") -> str:
    """Without a token, it only says where the cluster is and which CA to trust."""
    return render([kubeconfigs.for_bootstrap(cluster, token) if token else kubeconfigs.for_discovery(cluster)])


def upgrade_document(site: Site, target: Version, patches: Document) -> Document:
    """Everything else that an upgrade keeps is in the cluster's own ConfigMaps."""
    whole = document("UpgradeConfiguration", {"apply": patches, "node": patches}, site.extra("UpgradeConfiguration"))
    checks = _cgroup_checks(site, target)
    # kubeadm's trial Job names no system. A Windows node takes longer to pull and start it than kubeadm waits.
    is_mixed = site.cluster and any(node.os == "windows" for node in site.cluster.nodes.values())
    job = ["CreateJob"] if is_mixed else []
    ignored = {"apply": checks + job, "node": checks}
    return {**whole, **{verb: _ignoring(whole[verb] or {}, names) for verb, names in ignored.items()}}


def rewritten_components(site: Site) -> list[str]:
    """The static pods whose manifests an upgrade writes anew."""
    upgrade = site.extra("UpgradeConfiguration")
    spares_etcd = all((upgrade.get(verb) or {}).get("etcdUpgrade") is False for verb in ("apply", "node"))
    is_external = site.cluster and site.cluster.external_etcd
    return [*CONTROL_PLANE_COMPONENTS, *([] if spares_etcd or is_external else ["etcd"])]


def kubelet_phase(upgrade: Document) -> list[str]:
    """The arguments that rewrite only the kubelet's configuration. In kubeadm 1.31, this phase takes no --config."""
    folder = upgrade["node"].get("patches", {}).get("directory")
    return ["upgrade", "node", "phase", "kubelet-config", *([f"--patches={folder}"] if folder else [])]


def cluster_documents(cluster: Cluster, version: Version, init: Document) -> list[Document]:
    """For the commands that take a live cluster's settings only from a file."""
    configuration = {**cluster.to_be(CLUSTER_CONFIGURATION), "kubernetesVersion": version.tag}
    if gates := configuration.get("featureGates"):
        kept = [name for name in gates if version not in KUBEADM_REJECTS_GATE.get(name, ())]
        configuration["featureGates"] = {name: gates[name] for name in kept}
    return [{**init, "apiVersion": configuration["apiVersion"], "kind": "InitConfiguration"}, configuration]


def taints_of(site: Site, host: LinuxHost) -> list[dict[str, Any]]:
    """As in kubespray, a control-plane host that is also in kube_node takes workloads."""
    is_reserved = site.is_control_plane and "kube_node" not in site.groups
    texts = dict.fromkeys([*[_CONTROL_PLANE_TAINT] * is_reserved, *(host.taints or [])])
    return [_without_blanks(Taint.parse(text)._asdict()) for text in texts]


def registered(site: Site, host: LinuxHost, kind: str) -> dict[str, Any]:
    """The operator's document with our nodeRegistration beneath it. Their kubelet flags add to ours."""
    theirs = site.extra(kind)
    custom = kubelet.custom_flags(site)
    listed = theirs.get("nodeRegistration", {}).get("kubeletExtraArgs", [])
    their_flags = [flag for flag in listed if section(flag).get("name") not in custom]
    their_flags += [{"name": name, "value": value} for name, values in custom.items() for value in values]
    labels = ",".join(kubelet.registration_flags(site, host, kind).get("node-labels", ()))
    flags = _without_blanks({"node-ip": host.address, "node-labels": labels})
    overridden = [section(flag).get("name") for flag in their_flags]
    kept = [{"name": name, "value": value} for name, value in flags.items() if name not in overridden]
    ours = {"name": host.node_name, "criSocket": paths.CONTAINERD_SOCKET, "taints": taints_of(site, host)}
    result = merged({"nodeRegistration": ours}, theirs)
    registration = _ignoring(result["nodeRegistration"], _cgroup_checks(site, host.target_version))
    return {**result, "nodeRegistration": {**registration, "kubeletExtraArgs": [*kept, *their_flags]}}


def _cgroup_checks(site: Site, target: Version | None) -> list[str]:
    accepts_v1 = not site.kubelet_configuration.get("failCgroupV1", True)
    return ["SystemVerification"] if accepts_v1 and target and target in KUBEADM_REFUSES_CGROUP_V1 else []


def _ignoring(section: Document, checks: Sequence[str]) -> Document:
    """kubeadm still runs these checks, and reports what they find as warnings."""
    theirs = section.get("ignorePreflightErrors") or []
    if not checks or not isinstance(theirs, list) or "all" in theirs:
        return section
    return {**section, "ignorePreflightErrors": [*theirs, *(check for check in checks if check not in theirs)]}


def _without_blanks(values: Document) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
