"""bundle.yml on the controller. No cluster is needed."""

import copy
import json
import subprocess

import pytest
import yaml

from tests.integration.sites import HOST, NEW, extra
from tests.lab import site

pytestmark = pytest.mark.slow
LAB = ("--bare", "--linux", "0", "--windows", "0")
WINDOWS_ONLY = ("--limit", "kube_windows")


@pytest.fixture(scope="module")
def fleet(lab):
    """The inventory of a control-plane host and a Windows host that is switched off."""
    lab.add(HOST, guest=True)
    lab.stop(HOST)
    yield lab.view_of(HOST)
    lab.remove(HOST)


def bundle(fleet, folder, *arguments, **variables):
    settings = extra(folder, **{"kube_version": NEW, "kube_bundle": folder / "my bundle", **variables})
    return fleet.playbook("bundle.yml", *settings, *arguments)


def files(folder):
    return json.loads((folder / "my bundle/manifest.json").read_text())["files"]


def test_bundle_follows_each_groups_variables_and_a_rerun_changes_nothing(fleet, tmp_path):
    assert bundle(fleet, tmp_path, "--check").succeeded().changed
    assert not (tmp_path / "my bundle").exists()
    assert bundle(fleet, tmp_path).succeeded().changed
    subprocess.run(["sha256sum", "--check", "SHA256SUMS"], cwd=tmp_path / "my bundle", check=True)
    runtimes = {
        path.rpartition("/")[2] for path in files(tmp_path) if "/containerd-1" in path or "/containerd-2" in path
    }
    linux = yaml.safe_load(fleet.inventory.read_text())["all"]["children"]["kube_control_plane"]["vars"]
    assert runtimes == {
        f"containerd-{linux['containerd_version']}-linux-amd64.tar.gz",
        "containerd-2.3.4-windows-amd64.tar.gz",
    }
    images = (tmp_path / "my bundle/images.txt").read_text().split()
    assert {"registry.k8s.io/etcd:3.5.21-0", f"registry.k8s.io/kube-proxy:{NEW}"} < set(images)
    assert not bundle(fleet, tmp_path).succeeded().changed


def test_inventory_without_hosts_gets_both_systems(fleet, tmp_path):
    everything = yaml.safe_load(fleet.inventory.read_text())["all"]
    nobody = copy.copy(fleet)
    nobody.inventory = tmp_path / "inventory.json"
    linux = everything["children"]["kube_control_plane"]["vars"]
    variables = {**everything["vars"], "runc_version": linux["runc_version"], "cni_version": linux["cni_version"]}
    nobody.inventory.write_text(json.dumps({"all": {"vars": variables}}))
    play = bundle(nobody, tmp_path, "--check", containerd_version="9.9.9")
    assert play.says("containerd-9.9.9-linux-amd64.tar.gz")
    assert play.says("containerd-9.9.9-windows-amd64.tar.gz")


def test_bundle_comes_through_the_proxy_and_its_password_is_never_shown(fleet, tmp_path):
    # Only the proxy resolves these names.
    upstream = {"dl_k8s_io_url": "https://dl.k8s.io", "github_url": "https://github.com"}
    settings = {**upstream, "https_proxy": site.PROXY_URL, "kube_ca_certificates": [fleet.public_ca]}
    play = bundle(fleet, tmp_path, *WINDOWS_ONLY, "-vvv", "--diff", **settings).succeeded()
    assert "sesame" not in play.output
    assert f"dl.k8s.io/release/{NEW}/bin/windows/amd64/kubelet.exe" in files(tmp_path)
    assert not [path for path in files(tmp_path) if "linux" in path]


def test_private_mirror_is_trusted_only_with_its_authority(fleet, tmp_path):
    private = {"dl_k8s_io_url": f"{site.MIRROR_URL}/dl.k8s.io".replace("://", "://me:sesame@")}
    refused = bundle(fleet, tmp_path, *WINDOWS_ONLY, **private)
    assert (bool(refused.code), refused.says("certificate verify failed")) == (True, True)
    assert refused.says("kube_ca_certificates")
    assert "sesame" not in refused.output
    bundle(fleet, tmp_path, *WINDOWS_ONLY, **private, kube_ca_certificates=fleet.site_ca).succeeded()


def test_version_must_be_given(fleet, tmp_path):
    play = bundle(fleet, tmp_path, kube_version="")
    assert (bool(play.code), play.says("kube_version is not set")) == (True, True)
    assert not (tmp_path / "my bundle").exists()
