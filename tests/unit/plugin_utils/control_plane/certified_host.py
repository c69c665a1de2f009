"""A control-plane host in memory whose certificates have ends, and whose static pods keep those they started with."""

from __future__ import annotations

from dataclasses import replace
from datetime import UTC, datetime
from functools import cache

from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.durations import go_seconds
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import Pki
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.records import dump
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.certificates import read_certificates
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.lifetimes import LEAVES
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux import jobs
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.situation import Situation
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding

from tests.unit.plugin_utils.control_plane.host import ControlPlaneHost
from tests.unit.plugin_utils.linux.host import node
from tests.unit.plugin_utils.linux.test_situation import CONTROL_PLANE, NODE, site
from tests.unit.plugin_utils.windows.world import NOW, certificate, pin

DAY = 86400
AUTHORITIES = ("ca.crt", "front-proxy-ca.crt", "etcd/ca.crt")
KUBELETS, ROOTS = str(paths.KUBELET_CERTIFICATE), str(paths.ROOTS_KUBECONFIG)


@cache
def issued(name, expires, serial=1, signer=b"o"):
    """One that is called `ca` is its own signer."""
    subject, issuer = (x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, each)]) for each in (name, "ca"))
    key, times = Ed25519PrivateKey.from_private_bytes(signer * 32), (0, expires)
    builder = x509.CertificateBuilder(
        issuer, subject, key.public_key(), serial, *(datetime.fromtimestamp(each, UTC) for each in times)
    )
    return builder.sign(key, None).public_bytes(Encoding.PEM).decode()


def where(validity=None, *, has_cluster=True, **settings):
    found = site(NODE, groups=CONTROL_PLANE, **settings)
    configuration = {"apiVersion": "kubeadm.k8s.io/v1beta4", "certificateValidityPeriod": validity}
    cluster = replace(found.cluster, ca_hashes=[pin("our CA")], configuration=configuration)
    return replace(found, cluster=cluster if has_cluster else None)


class CertifiedHost(ControlPlaneHost):
    """A key's text is that of its certificate."""

    def __init__(self, days=200, kubelet_days=200, folder=str(paths.PKI)):
        super().__init__(node(control_plane=True).files)
        self.folder, self.now, self.facts_besides, self.fails = folder, NOW, {}, False
        self.serial = 1
        self.files[f"{paths.MANIFESTS}/kube-apiserver.yaml"] += (
            f"\n- --etcd-certfile={folder}/apiserver-etcd-client.crt"
        )
        self.files[str(paths.KUBELET_CONFIG)] = "rotateCertificates: true"
        self.files[KUBELETS] = certificate("system:node:web-1", NOW + kubelet_days * DAY)
        for name in AUTHORITIES:
            self.put(name, 3000, "ca")
        for name in LEAVES:
            self.put(name, days)
        self.started_with = dict(self.files)

    def path(self, name):
        return f"{paths.KUBERNETES if name.endswith('.conf') else self.folder}/{name}"

    def put(self, name, days, subject="leaf"):
        for path in dict.fromkeys([self.path(name), self.path(name).replace(".crt", ".key")]):
            self.files[path] = issued(subject, NOW + days * DAY)

    def days_left(self, *paths_of):
        texts = [self.files[path] for path in paths_of or map(self.path, LEAVES)]
        return {(read_certificates(text)[0].expires - self.now) / DAY for text in texts}

    @property
    def is_whole(self):
        """Each key fits its certificate, and each static pod has started with those that it needs."""
        pairs = [(self.path(name), self.path(name).replace(".crt", ".key")) for name in LEAVES]
        needed = [self.path(name) for name, leaf in LEAVES.items() if leaf.needed_by]
        fits = all(self.files[one] == self.files[other] for one, other in pairs)
        return fits and all(self.started_with[path] == self.files[path] for path in needed)

    def facts(self, site):
        pems = {name: self.files[self.path(name)] for name in (*LEAVES, *AUTHORITIES) if self.path(name) in self.files}
        keys = [name for name in pems if self.path(name).replace(".crt", ".key") in self.files]
        own = {
            "pki": Pki(self.folder, pems, keys, self.files.get(ROOTS, "")),
            "clock": self.now,
            "ca_certificate": certificate("our CA"),
            "client_certificate": self.files.get(KUBELETS, ""),
            "kubelet_config": self.files[str(paths.KUBELET_CONFIG)],
        }
        return replace(super().facts(site), **own | self.facts_besides)

    def look(self, site, job):
        return jobs.look(self.facts(site), site, job, self.now)

    def seen_by(self, site, job):
        return Situation(self.facts(site), site, self.look(site, job).host)

    def _sign(self, program, documents, root, signers, renewed):
        assert all(path in self.files for path in signers)
        assert documents[1]["certificatesDir"] == self.folder
        self.serial += 1
        new = issued("leaf", self.now + go_seconds(documents[1]["certificateValidityPeriod"]), self.serial)
        self.files |= {f"{root}{path}": new for path in renewed}

    def _mirror(self, source, path):
        self.files[path] = self.files[source]

    def _stop_pods(self, node_name, components, grace=None):
        assert node_name == "web-1"
        self.restarts += components
        needed = (self.path(name) for name, leaf in LEAVES.items() if leaf.needed_by in components)
        self.started_with |= {path: self.files[path] for path in needed if path in self.files}

    def _restart_pods(self, components):
        self._note({"control_plane_change": dump(replace(self.state.control_plane_change, restarted=components))})
        self._stop_pods("web-1", components)
        if self.fails:
            raise Refusal("etcd is not ready.")

    def _put_back(self):
        restarted = self.state.control_plane_change.restarted
        super()._put_back()
        self._stop_pods("web-1", restarted)

    def _renew_certificate(self, bootstrap, waits):
        """It gets one only from an API server that works."""
        assert self.days_left(self.path("admin.conf")).pop() > 0
        self._remove(KUBELETS)
        if waits:
            self.files[KUBELETS] = certificate("system:node:web-1", self.now + 365 * DAY)
