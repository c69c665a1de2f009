"""Makes the Cluster snapshot from a survey, whose YAML documents the hosts cannot read."""

from __future__ import annotations

import base64
from dataclasses import replace

import yaml

from ...module_utils.cluster.snapshot import Cluster
from ...module_utils.cluster.survey import Survey
from ...module_utils.errors import Refusal
from ...module_utils.release.versions import Version
from ..certificates import read_certificates
from .endpoint import sole_holder


def cluster_from(survey: Survey, clock_offset: float, read_at: float = 0.0) -> Cluster:
    try:
        documents = {name: yaml.safe_load(text) for name, text in survey.documents.items()}
    except yaml.YAMLError as error:
        raise Refusal(
            "One of the ConfigMaps kubeadm-config, kubelet-config, kube-proxy and cluster-info is not valid YAML: "
            f"{error}\nCorrect it with kubectl edit."
        ) from None
    configuration = documents["configuration"]
    published = documents["cluster_info"]["clusters"][0]["cluster"]
    ca_certificate = base64.b64decode(published["certificate-authority-data"]).decode()
    networking = configuration.get("networking", {})
    version = Version.parse_or_none(configuration.get("kubernetesVersion")) or survey.cluster.version
    return replace(
        survey.cluster,
        version=version.upstream,
        api_server=published["server"],
        ca_certificate=ca_certificate,
        ca_hashes=[certificate.public_key_hash for certificate in read_certificates(ca_certificate)],
        service_cidr=networking.get("serviceSubnet", ""),
        pod_cidr=networking.get("podSubnet", ""),
        image_repository=configuration.get("imageRepository", ""),
        external_etcd="external" in configuration.get("etcd", {}),
        configuration=configuration,
        kubelet_configuration=documents["kubelet_configuration"],
        proxy_configuration=documents.get("proxy_configuration") or {},
        endpoint_node=sole_holder(published["server"], survey.cluster.nodes.values()),
        clock_offset=clock_offset,
        read_at=read_at,
    )
