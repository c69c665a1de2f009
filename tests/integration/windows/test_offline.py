"""Windows hosts behind a proxy, with only a company's mirrors, or with no way out at all."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.integration.sites import CONTROL_PLANE_ONLY, HOST, NEW, assert_in_service, extra, held, is_node
from tests.lab import site
from tests.lab.api import eventually
from tests.lab.layout import MIRROR_URL, SITE_ADDRESS
from tests.lab.shell import LabError

pytestmark = pytest.mark.slow
LAB = CONTROL_PLANE_ONLY
# In the lab, only the proxy resolves these names.
UPSTREAM = {"dl_k8s_io_url": "https://dl.k8s.io", "github_url": "https://github.com"}
SITE_MIRRORS = {"dl_k8s_io_url": f"{site.MIRROR_URL}/dl.k8s.io", "github_url": f"{site.MIRROR_URL}/github.com"}
LARGE_IMAGE = "mcr.microsoft.com/windows/servercore:ltsc2022"
SERVICES = r"HKLM:\SYSTEM\CurrentControlSet\Services"
KUBELET = f"dl.k8s.io/release/{NEW}/bin/windows/amd64/kubelet.exe"


@pytest.fixture
def own(lab):
    with lab.guest(HOST) as view:
        yield view


@pytest.fixture(scope="module")
def bundle(lab, tmp_path_factory):
    """A Windows bundle, with an archive of each of its images."""
    folder = tmp_path_factory.mktemp("bundle")
    arguments = ("--limit", "kube_windows", *extra(folder, kube_version=NEW, kube_bundle=folder / "kit"))
    with lab.guest(HOST) as view:
        view.playbook("bundle.yml", *arguments).succeeded()
        for number, image in enumerate((folder / "kit/images.txt").read_text().split()):
            lab.save_image(image, "windows", folder / f"kit/images/windows/{number}.tar")
        view.playbook("bundle.yml", *arguments).succeeded()
    return folder / "kit"


def images(lab):
    return lab.exec(HOST, "sh", "-c", "cat /c/ProgramData/containerd/root/*/snapshots/*/image.json")


def service_environment(lab, name):
    values = next(values for key, values in held(lab)["registry"].items() if key.lower().endswith(f"services\\{name}"))
    return json.dumps(values)


def in_host(lab, expression):
    return lab.exec(HOST, "python3", "-c", f"from tests.lab.windows.system import acl; print({expression})")


def key_readers(lab, service):
    return set(re.findall(r";([\w-]+)\)", in_host(lab, f"acl.read(r'{SERVICES}\\{service}')")))


def test_air_gap_leaves_only_the_api_server_even_after_a_power_cut(own):
    own.fault(HOST, "air-gap")
    own.stop(HOST)
    own.start(HOST)
    assert own.exec(HOST, "curl", "-sk", f"https://{own.address('cp-1')}:6443/healthz") == "ok"
    for url in (MIRROR_URL, site.MIRROR_URL, f"{MIRROR_URL}:{site.PROXY_PORT}", f"http://{own.address('cp-1')}:22"):
        with pytest.raises(LabError, match="exited with 7"):
            own.exec(HOST, "curl", "-sk", url)
    own.fault(HOST, "clear")
    assert len(own.exec(HOST, "curl", "-fs", f"{MIRROR_URL}/{KUBELET}.sha256")) == 64


def test_host_joins_through_a_proxy_whose_password_is_never_shown(own, tmp_path):
    own.fault(HOST, "proxy-only")
    wrong = extra(tmp_path, **UPSTREAM, https_proxy=site.PROXY_URL.replace("Pr0xy", "wrong"))
    refused = own.playbook("join-windows.yml", *wrong, "-vvv")
    assert (refused.failed, is_node(own)) == ({HOST}, False)
    assert refused.says("https_proxy")

    seen = len(own.proxy_log())
    right = extra(tmp_path, **UPSTREAM, http_proxy=site.PROXY_URL, https_proxy=site.PROXY_URL)
    joined = own.playbook("join-windows.yml", *right, "-vvv", "--diff").succeeded()
    assert_in_service(own, NEW)
    assert "sesame" not in refused.output + joined.output
    carried = own.proxy_log()[seen:]
    for name in ("dl.k8s.io", "github.com", "registry.k8s.io", "mcr.microsoft.com"):
        assert f"CONNECT {name}:443" in carried
    assert ":6443" not in carried
    for service in ("containerd", "kubelet"):
        environment = service_environment(own, service)
        assert all(part in environment for part in ("HTTPS_PROXY=", own.address("cp-1"), "10.244.0.0/16", ".svc"))
        assert key_readers(own, service) == {"SY", "BA"}
    assert not own.playbook("join-windows.yml", *right).succeeded().changed

    # As release 0.1.0 left it.
    in_host(own, f"acl.write(r'{SERVICES}\\kubelet', 'D:AI')")
    assert "BU" in key_readers(own, "kubelet")
    kubelet = held(own)["services"]["kubelet"]
    assert own.playbook("join-windows.yml", *right).succeeded().changed
    assert (key_readers(own, "kubelet"), held(own)["services"]["kubelet"]) == ({"SY", "BA"}, kubelet)


def test_host_joins_from_mirrors_under_a_private_ca_with_registry_credentials(own, tmp_path):
    own.fault(HOST, "site-only")
    mirrors = [
        {"prefix": prefix, "mirrors": [{"host": f"https://{site.REGISTRY}"}]}
        for prefix in ("registry.k8s.io", "mcr.microsoft.com")
    ]
    settings = {**SITE_MIRRORS, "containerd_registries_mirrors": mirrors, "kube_windows_prepull_images": [LARGE_IMAGE]}
    untrusted = own.playbook("join-windows.yml", *extra(tmp_path, **settings))
    assert (untrusted.failed, untrusted.says("kube_ca_certificates")) == ({HOST}, True)

    settings["kube_ca_certificates"] = [own.site_ca]
    before = held(own)
    wrong_sum = {KUBELET.partition("/")[2]: "0" * 64}
    refused = own.playbook("join-windows.yml", *extra(tmp_path, **settings, kube_checksums=wrong_sum))
    assert (refused.failed, refused.says("wrong checksum")) == ({HOST}, True)
    after = held(own)
    assert after["files"] == before["files"]
    assert [key for key in after["registry"] if "\\ROOT\\Certificates\\" in key] == []

    anonymous = own.playbook("join-windows.yml", *extra(tmp_path, **settings))
    assert (anonymous.failed, is_node(own)) == ({HOST}, False)
    assert anonymous.says("containerd_registry_auth")

    login = {"registry": site.REGISTRY, "username": site.REGISTRY_USER, "password": site.REGISTRY_PASSWORD}
    complete = extra(tmp_path, **settings, containerd_registry_auth=[login])
    assert "sesame" not in own.playbook("join-windows.yml", *complete, "-vvv", "--diff").succeeded().output
    assert_in_service(own, NEW)
    assert LARGE_IMAGE in images(own)
    assert not own.playbook("join-windows.yml", *complete).succeeded().changed


def test_any_web_server_can_serve_a_bundle_and_its_images(bundle, own, tmp_path):
    own.fault(HOST, "site-only")
    url, files = f"http://{SITE_ADDRESS}:8080", json.loads((bundle / "manifest.json").read_text())["files"]
    archives = [{"url": f"{url}/{path}", "sha256": files[path]} for path in files if path.startswith("images/")]
    settings = {"dl_k8s_io_url": f"{url}/dl.k8s.io", "github_url": f"{url}/github.com"}
    serve = [own.path / "run", sys.executable, "-m", "http.server", "--bind", SITE_ADDRESS, "-d", bundle, "8080"]
    with subprocess.Popen(serve) as server:
        try:
            eventually(lambda: own.exec(HOST, "curl", "-fs", f"{url}/images.txt"))
            own.playbook(
                "join-windows.yml", *extra(tmp_path, **settings, kube_windows_image_archives=archives)
            ).succeeded()
        finally:
            server.terminate()
    assert_in_service(own, NEW)


@pytest.mark.parametrize("path", [KUBELET, "images/windows/0.tar"])
def test_damaged_file_of_a_bundle_is_named_before_the_host_changes(bundle, own, tmp_path, path):
    damaged = shutil.copytree(bundle, tmp_path / "kit")
    (damaged / path).write_bytes((bundle / path).read_bytes()[:-1])
    before = held(own)
    play = own.playbook("join-windows.yml", *extra(tmp_path, kube_bundle=damaged))
    assert (play.failed, play.says(f"{path} has the wrong checksum")) == ({HOST}, True)
    assert [held(own)[part] for part in ("files", "features")] == [before["files"], before["features"]]
