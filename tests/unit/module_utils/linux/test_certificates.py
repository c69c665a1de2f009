import base64

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import files, paths
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.certificates import read_pki

CERTIFICATE = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n"
KEY = "-----BEGIN PRIVATE KEY-----\nBBBB\n-----END PRIVATE KEY-----\n"


@pytest.mark.parametrize("folder", ["pki", "ssl"])
def test_certificates_are_read_where_the_api_server_has_them_and_without_their_keys(tmp_path, monkeypatch, folder):
    for name in ("KUBERNETES", "MANIFESTS"):
        monkeypatch.setattr(paths, name, tmp_path)
    monkeypatch.setattr(paths, "ROOTS_KUBECONFIG", tmp_path / "config")
    own, external = tmp_path / folder, tmp_path / "elsewhere/node.pem"
    flags = f"- --kubelet-client-certificate={own}/apiserver-kubelet-client.crt\n- --etcd-certfile={external}\n"
    data = {"certificate": CERTIFICATE, "key": KEY}
    lines = [f"    client-{name}-data: {base64.b64encode(pem.encode()).decode()}\n" for name, pem in data.items()]
    texts = {own / "ca.crt": KEY + CERTIFICATE, own / "ca.key": KEY, own / "etcd/peer.crt": CERTIFICATE}
    texts |= {external: CERTIFICATE, tmp_path / "admin.conf": "".join(lines), tmp_path / "kube-apiserver.yaml": flags}
    texts[tmp_path / "config"] = f"    client-certificate: {external}\n"
    for path, text in texts.items():
        files.write(path, text)

    found = read_pki()

    assert found.pems == dict.fromkeys(["ca.crt", "etcd/peer.crt", str(external), "admin.conf"], CERTIFICATE)
    assert (found.folder, found.with_keys, found.roots_client) == (str(own), ["ca.crt", "admin.conf"], "")
