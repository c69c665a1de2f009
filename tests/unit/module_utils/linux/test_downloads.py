from __future__ import annotations

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux import downloads
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.downloads import Mirrors
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.linux.site import Site
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.proxies import Proxies

PATH = "release/v1.34.3/bin/linux/arm64/kubelet"
DIGEST = hashlib.sha256(b"program").hexdigest()


@pytest.fixture
def server(monkeypatch):
    """Answers each path with the next of its bodies. A body cut short is a pair of it and its full length."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            bodies = self.server.bodies.get(self.path)
            if not bodies:
                self.send_error(404)
                return
            body = bodies.pop(0)
            body, length = body if isinstance(body, tuple) else (body, len(body))
            self.send_response(200)
            self.send_header("Content-Length", str(length))
            self.end_headers()
            self.wfile.write(body)

    for name in ("http_proxy", "HTTP_PROXY", "no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def kubelet(url, **checksums):
    return Mirrors(url, kube_checksums=checksums).kubernetes(Version(1, 34, 3), "linux", "arm64", "kubelet")


def test_a_download_that_breaks_off_is_tried_again(server, tmp_path):
    server.bodies = {f"/{PATH}": [(b"prog", 7), b"program"], f"/{PATH}.sha256": [DIGEST.encode()]}

    downloads.fetch(kubelet(server.url), tmp_path / "kubelet")

    assert (tmp_path / "kubelet").read_bytes() == b"program"


def test_a_pinned_checksum_wins_and_a_file_that_fails_it_is_not_kept(server, tmp_path):
    server.bodies = {f"/{PATH}": [b"program"], f"/{PATH}.sha256": [DIGEST.encode()]}

    with pytest.raises(Refusal, match="thrown away"):
        downloads.fetch(kubelet(server.url, **{PATH: "0" * 64}), tmp_path / "kubelet")

    assert not list(tmp_path.iterdir())


def test_a_missing_release_names_the_mirrors_variable(server):
    server.bodies = {}

    with pytest.raises(Refusal, match=r"The mirror has no .* dl_k8s_io_url"):
        downloads.probe(kubelet(server.url))


def test_downloads_go_through_the_proxy(server, tmp_path, monkeypatch):
    mirror = "http://127.0.0.2"
    server.bodies = {f"{mirror}/{PATH}": [b"program"]}
    for name, value in Site(proxies=Proxies(http_proxy=server.url)).proxy_environment.items():
        monkeypatch.setenv(name, value)

    downloads.fetch(kubelet(mirror, **{PATH: DIGEST}), tmp_path / "kubelet")

    assert (tmp_path / "kubelet").read_bytes() == b"program"


def test_a_mirror_inside_a_subnet_of_no_proxy_is_reached_directly():
    site = Site(mirrors=Mirrors("http://192.0.2.5"), proxies=Proxies("http://proxy", no_proxy=["192.0.2.0/24"]))

    assert "192.0.2.5" in site.proxy_environment["no_proxy"].split(",")


def test_a_mirrors_address_may_hold_a_password(server, tmp_path):
    server.bodies = {f"/{PATH}": [b"program"]}

    downloads.fetch(kubelet(server.url.replace("//", "//me:secret@"), **{PATH: DIGEST}), tmp_path / "kubelet")

    assert (tmp_path / "kubelet").exists()


@pytest.mark.parametrize(
    "text",
    [
        DIGEST,
        f"{DIGEST.upper()}  runc.arm64\r\n",
        f"-----BEGIN PGP SIGNED MESSAGE-----\nHash: SHA512\n\n{'0' * 64}  runc.amd64\n{DIGEST} *dist/runc.arm64\n",
    ],
)
def test_every_form_of_checksum_file_is_read(text):
    assert downloads.published_checksum(text, "runc.arm64") == DIGEST


def test_an_error_page_is_no_checksum():
    assert downloads.published_checksum("<html>Sign in</html>", "runc.arm64") is None
