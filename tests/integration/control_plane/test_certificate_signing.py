"""The real kubeadm of each minor, on a host that is a folder. It needs root, for kubeadm's chroot."""

import json
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import files, paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.certificates import read_pki
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.control_plane import signing
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.facts import Program
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.shell import Shell
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.lifetimes import LEAVES, Lifetimes
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.control_plane.plans import renewal

from tests.integration.certificates import in_kubeconfig
from tests.lab.layout import VERSIONS, kubernetes_program
from tests.unit.plugin_utils.control_plane.certified_host import CertifiedHost, where
from tests.unit.plugin_utils.linux.test_situation import V

pytestmark = pytest.mark.slow


def run_command(command, pass_fds, **_options):
    done = subprocess.run(command, pass_fds=pass_fds, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


@pytest.mark.parametrize(
    ("version", "algorithm"), list(zip(VERSIONS, ("ECDSA-P256", "RSA-2048", "ECDSA-P384"), strict=True))
)
def test_copies_get_the_validity_and_keep_names_key_kind_and_mode(version, algorithm, tmp_path, monkeypatch):
    host, root, kubeadm = tmp_path / "host", tmp_path / "new", str(kubernetes_program(version, "kubeadm"))
    local = {"localAPIEndpoint": {"advertiseAddress": "192.0.2.7"}, "nodeRegistration": {"name": "web-1"}}
    shared = {"kubernetesVersion": version, "certificatesDir": "/etc/kubernetes/ssl", "encryptionAlgorithm": algorithm}
    shared |= {"certificateValidityPeriod": "1s", "apiServer": {"certSANs": ["api.example"]}}
    documents = [{"kind": "InitConfiguration", **local}, {"kind": "ClusterConfiguration", **shared}]
    text = "\n---\n".join(json.dumps({"apiVersion": "kubeadm.k8s.io/v1beta4", **each}) for each in documents)
    files.write(host / "init.yaml", text)
    for phase in ("certs", "kubeconfig"):
        subprocess.run([kubeadm, "init", "phase", phase, "all", f"--rootfs={host}", "--config=/init.yaml"], check=True)
    flag = "- --kubelet-client-certificate=/etc/kubernetes/ssl/apiserver-kubelet-client.crt"
    admin = files.read(files.below(host, paths.ADMIN_KUBECONFIG))
    files.write(files.below(host, paths.ROOTS_KUBECONFIG), f"# mine\n{admin}", 0o640)

    def leaves(top):
        with monkeypatch.context() as patch:
            for name in ("KUBERNETES", "MANIFESTS", "ROOTS_KUBECONFIG"):
                patch.setattr(paths, name, files.below(top, getattr(paths, name)))
            files.write(paths.MANIFESTS / "kube-apiserver.yaml", flag.replace("=", f"={top}"))
            pki = replace(read_pki(), folder="/etc/kubernetes/ssl")
        memory = CertifiedHost()
        memory.facts_besides = {"pki": pki, "programs": {"kubeadm": Program(kubeadm, V(version))}}
        return memory.situation(where("100h"))

    before = leaves(host)
    step = renewal.sign(before, list(LEAVES), root)[0].arguments
    mirror = files.mirror
    monkeypatch.setattr(files, "mirror", lambda source, copy: mirror(files.below(host, source), copy))
    signers, renewed = ([Path(path) for path in step[key]] for key in ("signers", "renewed"))

    signing.sign(Shell(run_command), step["program"], step["documents"], root, signers, renewed)

    old, new = Lifetimes(before).leaves, Lifetimes(leaves(root)).leaves
    assert list(new) == list(LEAVES)
    for name, found in new.items():
        assert (found.subject, found.names, found.algorithm) == (old[name].subject, old[name].names, algorithm)
        assert found.expires - found.starts == 100 * 3600 + 300
    assert "api.example" in new["apiserver.crt"].names
    roots = files.below(root, paths.ROOTS_KUBECONFIG)
    assert roots.read_text() == f"# mine\n{files.read(files.below(root, paths.ADMIN_KUBECONFIG))}"
    assert in_kubeconfig(roots.read_text()) != in_kubeconfig(admin)
    assert (roots.stat().st_mode & 0o777, list(root.rglob("*ca.key"))) == (0o640, [])
