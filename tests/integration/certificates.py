"""What the tests of certificates ask of the lab. No clock is touched: certificates get a short life, and it passes."""

from __future__ import annotations

import base64
import json
import time
from datetime import UTC, datetime

import yaml
from cryptography import x509
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key

from tests.integration.linux_hosts import sh

PLAYBOOK = "renew-certificates.yml"
KUBECONFIGS = ("admin.conf", "super-admin.conf", "controller-manager.conf", "scheduler.conf")
KUBELETS = "/var/lib/kubelet/pki/kubelet-client-current.pem"
DAY = 86400


def play(lab, folder, *arguments):
    """Its output stays in the test's folder."""
    done = lab.playbook(*arguments)
    (folder / f"run-{time.monotonic_ns()}.log").write_text(done.output)
    return done


def in_kubeconfig(text):
    data = yaml.safe_load(text)["users"][0]["user"]["client-certificate-data"]
    return x509.load_pem_x509_certificate(base64.b64decode(data))


def leaves(lab, host):
    folder = lab.disk(host) / "etc/kubernetes"
    files = [path for path in folder.rglob("*.crt") if not path.name.endswith("ca.crt")]
    found = {str(path.relative_to(folder)): x509.load_pem_x509_certificate(path.read_bytes()) for path in files}
    return found | {
        name: in_kubeconfig((folder / name).read_text()) for name in KUBECONFIGS if (folder / name).exists()
    }


def names(certificates):
    def of(one):
        listed = [each.value for each in one.extensions if isinstance(each.value, x509.SubjectAlternativeName)]
        return one.subject, {str(name.value) for each in listed for name in each}

    return {name: of(one) for name, one in certificates.items()}


def days_left(*certificates):
    return {round((one.not_valid_after_utc.timestamp() - time.time()) / DAY) for one in certificates}


def served(lab, host, port):
    said = sh(lab, host, f"openssl s_client -connect {lab.address(host)}:{port} </dev/null 2>/dev/null || true")
    return x509.load_pem_x509_certificate(said.encode())


def containers(lab, host):
    """The static pods', each of which is ready."""
    pods = lab.get("pods", "-n", "kube-system", "-l", "tier=control-plane", f"--field-selector=spec.nodeName={host}")
    statuses = [pod["status"]["containerStatuses"][0] for pod in pods["items"]]
    assert [status["ready"] for status in statuses] == [True] * 4
    return {status["containerID"] for status in statuses}


def shorten(lab, host, validity):
    """With plain kubeadm."""
    version = sh(lab, host, "kubeadm version --output=short")
    head = {"apiVersion": "kubeadm.k8s.io/v1beta4", "kind": "ClusterConfiguration", "kubernetesVersion": version}
    command = "cat >/run/short.yaml; kubeadm certs renew all --config=/run/short.yaml"
    lab.exec(host, "sh", "-c", command, stdin=json.dumps({**head, "certificateValidityPeriod": validity}))


def shorten_kubelets(lab, host, seconds, path=KUBELETS):
    """The same name and key, signed by the cluster's CA. The kubelet reads it only when it starts."""
    pem = sh(lab, host, f"cat {path}")
    old, key = x509.load_pem_x509_certificate(pem.encode()), pem.rpartition("-----END CERTIFICATE-----")[2]
    signer = load_pem_private_key((lab.disk("cp-1") / "etc/kubernetes/pki/ca.key").read_bytes(), None)
    times = old.not_valid_before_utc, datetime.fromtimestamp(time.time() + seconds, UTC)
    builder = x509.CertificateBuilder(old.issuer, old.subject, old.public_key(), 2, *times, list(old.extensions))
    new = builder.sign(signer, SHA256()).public_bytes(Encoding.PEM).decode()
    lab.exec(host, "sh", "-c", f"cat >{path}", stdin=f"{new}{key.strip()}\n")


def kubelets(lab, host, path=KUBELETS):
    return x509.load_pem_x509_certificate(sh(lab, host, f"cat {path}").encode())


def left_behind(lab, host):
    ours = "/var/lib/mixedfleet/revival /var/lib/mixedfleet/control-plane-change"
    return sh(lab, host, f"ls -d {ours} /etc/kubernetes/bootstrap-kubelet.conf 2>/dev/null || true")
