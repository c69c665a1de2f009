"""A bundle is written from a real web server on the loopback address."""

import fcntl
import hashlib
import json
import os
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import proxy_bypass_environment

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.downloads import Mirrors
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.bundle.contents import Contents, File
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.bundle.folder import read_bundle
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.bundle.way_out import way_out
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.bundle.writer import Writer
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.proxies import Proxies

OLD, NEW, TOOL = "dl.k8s.io/v1.33.4/kubelet.exe", "dl.k8s.io/v1.34.3/kubelet.exe", "github.com/tool/tool.tgz"
KUBEADM = "dl.k8s.io/v1.34.3/kubeadm"


def sha256(content):
    return hashlib.sha256(content).hexdigest()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        # A request that is meant for a proxy holds the whole URL.
        path = self.path.removeprefix(self.server.url).lstrip("/")
        self.server.requests.append(self.path)
        if path not in self.server.files:
            self.send_error(404)
            return
        content, is_cut = self.server.files[path], self.server.cuts.get(path, 0) > 0
        self.server.cuts[path] = self.server.cuts.get(path, 0) - 1
        self.send_response(200)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content[:3] if is_cut else content)


class Mirror(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.settings = Mirrors(f"{self.url}/dl.k8s.io", f"{self.url}/github.com")
        self.files, self.cuts, self.requests = {}, {}, []
        for path in (OLD, NEW, TOOL):
            self.publish(path, f"the bytes of {path}".encode())

    def publish(self, path, content):
        self.files |= {path: content, f"{path}.sha256": sha256(content).encode()}


@pytest.fixture
def mirror(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("time.sleep", lambda seconds: None)
    with Mirror() as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "a bundle"


@pytest.fixture
def write(mirror, folder):
    def run(*paths, version="1.34.3", system="windows", pinned=None, check_mode=False):
        files = [File(path, f"{path}.sha256", pinned) for path in paths or (NEW, TOOL)]
        writer = Writer(folder, mirror.settings, check_mode)
        writer.write([Contents(system, Version.parse(version), files, [f"pause:{version}"], "registry.k8s.io")])
        return writer

    return run


def held(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def test_bundle_holds_the_files_with_upstreams_checksum_formats(write, folder, mirror):
    write()
    assert read_bundle(str(folder)).files == {path: sha256(mirror.files[path]) for path in (NEW, TOOL)}
    assert (folder / f"{NEW}.sha256").read_text() == sha256(mirror.files[NEW])
    assert (folder / f"{TOOL}.sha256").read_text() == f"{sha256(mirror.files[TOOL])}  tool.tgz\n"
    assert (folder / "images.txt").read_text() == "pause:1.34.3\n"
    subprocess.run(["sha256sum", "--check", "SHA256SUMS"], cwd=folder, check=True)


def test_complete_bundle_needs_no_change_and_no_network(write, mirror):
    write()
    mirror.requests.clear()
    assert (write().changes, mirror.requests) == ([], [])


def test_second_version_is_added_beside_the_first(write, folder):
    write()
    assert f"download {OLD}" in write(OLD, TOOL, version="1.33.4").changes
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (set(manifest["files"]), manifest["kube_version"]) == ({OLD, NEW, TOOL}, "1.34.3")
    assert manifest["images"] == ["pause:1.33.4", "pause:1.34.3"]


def test_deleted_file_of_another_version_is_forgotten(write, folder):
    write(OLD, version="1.33.4")
    (folder / OLD).unlink()
    write()
    assert set(read_bundle(str(folder)).files) == {NEW, TOOL}


@pytest.mark.parametrize("check_mode", [False, True])
def test_damaged_file_of_any_version_is_named_and_replaced(write, folder, mirror, check_mode):
    write(OLD, version="1.33.4")
    write()
    (folder / OLD).write_bytes(b"rot")
    assert write(check_mode=check_mode).changes == [f"replace {OLD}, which does not match its checksum"]
    assert (folder / OLD).read_bytes() == (b"rot" if check_mode else mirror.files[OLD])


def test_check_mode_creates_nothing(write, folder):
    assert f"download {NEW}" in write(check_mode=True).changes
    assert not folder.exists()


def test_download_that_is_cut_is_tried_again(write, folder, mirror):
    mirror.cuts[NEW] = 2
    write()
    assert (folder / NEW).read_bytes() == mirror.files[NEW]


@pytest.mark.parametrize(("damage", "reason"), [("cuts", "could not be downloaded"), ("files", "has the SHA-256")])
def test_failed_download_leaves_no_half_file_and_the_next_run_keeps_the_rest(write, folder, mirror, damage, reason):
    getattr(mirror, damage)[NEW] = {"cuts": 3, "files": b"other bytes"}[damage]
    with pytest.raises(Refusal, match=reason):
        write()
    assert held(folder) == {TOOL}
    mirror.publish(NEW, b"right bytes")
    assert [change for change in write().changes if "download" in change] == [f"download {NEW}"]


@pytest.mark.parametrize("check_mode", [False, True])
def test_every_missing_file_is_named(write, mirror, check_mode):
    del mirror.files[NEW], mirror.files[TOOL]
    with pytest.raises(Refusal, match=r"(?s)has no \S+kubelet.exe.*has no \S+tool.tgz"):
        write(check_mode=check_mode)


def test_mirror_that_keeps_failing_is_given_up_and_the_other_is_not(write, folder, mirror):
    with pytest.raises(Refusal, match="other files from dl_k8s_io_url were not tried"):
        write(*(f"dl.k8s.io/absent-{number}" for number in range(5)), TOOL)
    assert (sum("absent" in request for request in mirror.requests), held(folder)) == (3, {TOOL})


def test_pinned_checksum_outranks_the_mirror_and_the_manifest(write):
    write(NEW)
    with pytest.raises(Refusal, match="not " + "a" * 64):
        write(NEW, pinned="a" * 64)


def test_image_archive_is_recorded_and_a_change_to_it_is_told(write, folder):
    write()
    archive = folder / "images/windows/app.tar"
    archive.write_bytes(b"layers")
    assert write().warnings == []
    assert read_bundle(str(folder)).files["images/windows/app.tar"] == sha256(b"layers")
    archive.write_bytes(b"lay")
    assert "images/windows/app.tar has changed" in write().warnings[0]


def test_releases_own_kubeadm_names_the_linux_images(write, folder, mirror):
    mirror.publish(KUBEADM, b'#!/bin/sh\necho "etcd:${4#*=}"\n')
    write(KUBEADM, system="linux")
    assert (folder / "images/linux/images.txt").read_text() == "etcd:v1.34.3\npause:1.34.3\n"


def test_controller_that_cannot_run_kubeadm_says_what_the_list_lacks(write, folder, mirror):
    mirror.publish(KUBEADM, b"\x7fELF for another machine")
    assert "lacks etcd" in write(KUBEADM, system="linux").warnings[0]
    assert "registry.k8s.io/kube-proxy:v1.34.3\n" in (folder / "images.txt").read_text()


@pytest.mark.parametrize(
    ("change", "reason"),
    [({"format": 2}, "format 2"), ({"files": {"github.com/../../x": ""}}, "damaged"), ({"files": None}, "damaged")],
)
def test_manifest_that_is_not_ours_is_left_alone(write, folder, change, reason):
    write()
    text = json.dumps(json.loads((folder / "manifest.json").read_text()) | change)
    (folder / "manifest.json").write_text(text)
    with pytest.raises(Refusal, match=reason):
        write()
    assert (folder / "manifest.json").read_text() == text


def test_folder_that_is_a_file_is_refused(write, folder):
    folder.write_text("mine")
    with pytest.raises(Refusal, match="Set kube_bundle"):
        write()


def test_second_writer_is_refused(write, folder):
    folder.mkdir()
    handle = os.open(folder, os.O_RDONLY)
    fcntl.flock(handle, fcntl.LOCK_EX)
    with pytest.raises(Refusal, match="Another run"):
        write()
    os.close(handle)


def test_proxy_variable_wins_over_the_controllers_environment_for_the_run_only(write, mirror):
    proxies, mirror.url = Proxies(http_proxy=mirror.url), "http://files.test"
    mirror.settings = Mirrors(f"{mirror.url}/dl.k8s.io", f"{mirror.url}/github.com")
    before = dict(os.environ)
    with way_out(mirror.settings, proxies, []):
        write()
    assert f"http://files.test/{NEW}" in mirror.requests
    assert os.environ == before


def test_mirror_inside_a_subnet_of_no_proxy_is_reached_directly():
    mirrors = Mirrors("http://192.0.2.7/k8s", "http://198.51.100.7/hub")
    with way_out(mirrors, Proxies(http_proxy="http://proxy.test", no_proxy=["192.0.2.0/24"]), []):
        assert [bool(proxy_bypass_environment(host)) for host in ("192.0.2.7", "198.51.100.7")] == [True, False]
