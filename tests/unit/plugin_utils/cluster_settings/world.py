"""A cluster's ConfigMaps and add-ons in memory, on which the product's own steps are carried out."""

import copy
import json
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import yaml
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster import config_maps, pod_renewal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import Client
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.daemonsets import DaemonSet
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.setting_steps import carry_out
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.snapshot import Cluster, Network
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal, refuse_if_any
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.merging import merged
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump, load
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.skew import FleetVersions
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings import changes, defaults, wanted
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings.planning import planned
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.cluster_settings.steps import KINDS
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.settings import DOCUMENT_APIS
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import read_site

BARE = Cluster(
    Version(1, 34, 3),
    FleetVersions({"cp-1": Version(1, 34, 3)}),
    api_server="https://192.0.2.10:6443",
    service_cidr="10.96.0.0/12",
    pod_cidr="10.244.0.0/16",
)


class Killed(BaseException):
    pass


def site(variables):
    return read_site({"group_names": ["kube_control_plane"], **variables}, SimpleNamespace(template=copy.copy), None)


def extra(**documents):
    return {"kubeadm_extra_config": [{"kind": kind, **document} for kind, document in documents.items()]}


class World:
    """As kubeadm and the Flannel template build it from `variables`, with no record."""

    def __init__(self, variables=None):
        built = site(variables or {})
        sets, self.objects, self.writes_left = wanted.documents(built), {}, None
        sets["ClusterConfiguration"] = merged(
            {"networking": {"podSubnet": BARE.pod_cidr}}, sets["ClusterConfiguration"]
        )
        for kind, document in defaults.documents(BARE).items():
            whole = {**merged(document, sets[kind]), "apiVersion": DOCUMENT_APIS[kind], "kind": kind}
            self.store(kind, {key: whole[key] for key in whole if key not in defaults.omitted(kind, whole)})
        own = built.control_plane
        flannel = f"{own.github_image_repo}/flannel-io/flannel"
        self.images = {
            "kube-proxy": {"kube-proxy": f"{built.settings.kube_image_repo or 'registry.k8s.io'}/kube-proxy:v1.34.3"},
            "kube-flannel-ds": {
                "install-cni-plugin": f"{flannel}-cni-plugin:{own.flannel_cni_version.tag}",
                **dict.fromkeys(("install-cni", "kube-flannel"), f"{flannel}:{own.flannel_version.tag}"),
            },
        }
        self.is_flannel_ours = True
        # What each DaemonSet's pods were started with.
        self.running = {name: self._for_pods(name) for name in self.images}
        self.renewals = []
        self.works = lambda started: True

    def store(self, kind, document):
        place = config_maps.PLACES[kind]
        self.objects[place.path] = {"metadata": {"resourceVersion": "0"}, "data": {place.key: json.dumps(document)}}

    def text(self, kind):
        place = config_maps.PLACES[kind]
        return self.objects[place.path]["data"][place.key]

    def document(self, kind):
        return yaml.load(self.text(kind), yaml.CSafeLoader)

    @property
    def state(self):
        record = config_maps.read_record(Client(self))
        return {kind: self.document(kind) for kind in config_maps.PLACES}, self.images, self.running, record

    def cluster(self):
        documents, images, dummy, record = self.state
        return replace(
            BARE,
            configuration=documents["ClusterConfiguration"],
            kubelet_configuration=documents["KubeletConfiguration"],
            proxy_configuration=documents["KubeProxyConfiguration"],
            digests={kind: config_maps.digest(self.text(kind)) for kind in documents},
            record=record.settings,
            unfinished=record.unfinished,
            network=Network("flannel", "kube-flannel/kube-flannel-cfg", {"Backend": {"Type": "vxlan"}}),
            daemonsets=[
                DaemonSet("kube-system", name, images=own, applied=name != "kube-proxy" and self.is_flannel_ours)
                for name, own in images.items()
            ],
        )

    def planned(self, variables):
        return load(Cluster, json.loads(json.dumps(dump(planned(self.cluster(), {"cp-1": site(variables)})))))

    def due(self, variables):
        cluster = self.planned(variables)
        refuse_if_any(cluster.setting_problems)
        return [kind for kind in KINDS if changes.is_due(cluster, kind)]

    def apply(self, variables):
        cluster = self.planned(variables)
        refuse_if_any(cluster.setting_problems)
        for kind in KINDS:
            self.carry_out(changes.change(cluster, kind))
        return self

    def carry_out(self, change):
        with mock.patch.multiple(pod_renewal, set_images=self._set_images, renew=self._renew):
            return carry_out(Client(self), [*change.opening, *change.steps], change.on_failure, 0)

    def send(self, request):
        if request.method == "GET":
            found = self.objects.get(request.address)
            return (200, json.dumps(found).encode()) if found else (404, b"")
        self._count()
        body = json.loads(request.body)
        body["metadata"]["resourceVersion"] = f"{body['metadata'].get('resourceVersion', '')}+"
        self.objects[request.address + (f"/{body['metadata']['name']}" if request.method == "POST" else "")] = body
        return 200, json.dumps(body).encode()

    def _count(self):
        if self.writes_left == 0:
            self.writes_left = None
            raise Killed
        self.writes_left = self.writes_left and self.writes_left - 1

    def _for_pods(self, name):
        configuration = self.document("KubeProxyConfiguration") if name == "kube-proxy" else {}
        return dict(self.images[name]), {**configuration, "mode": configuration.get("mode") or "iptables"}

    def _set_images(self, client, namespace, name, images):
        self._count()
        self.images[name] = images

    def _renew(self, client, namespace, name, seconds, restarts=False, cleans=False):
        self._count()
        self.renewals.append(f"clean {name}" if cleans else name)
        if restarts or self.running[name][0] != self.images[name]:
            self.running[name] = self._for_pods(name)
        if not self.works(str(self.running[name])):
            raise Refusal(f"DaemonSet {namespace}/{name} does not work.")
