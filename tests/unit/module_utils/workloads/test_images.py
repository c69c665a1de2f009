import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.releases import SERVER_BUILDS
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.workloads.images import Image, runs_on

MCR = "mcr.microsoft.com"


@pytest.mark.parametrize(
    ("reference", "build"),
    [
        (f"{MCR}/windows/servercore:ltsc2019", 17763),
        (f"{MCR}/windows/servercore:ltsc2022-KB5040437-amd64", 20348),
        (f"{MCR}/windows/nanoserver:1809", 17763),
        (f"{MCR}/windows/nanoserver:10.0.26100.2605", 26100),
        (f"{MCR}/windows:20H2", 19042),
        (f"{MCR}/windows/server:ltsc2025@sha256:{'0' * 64}", 26100),
        (f"{MCR}/windows/servercore@sha256:{'0' * 64}", None),
        (f"{MCR}/windows/servercore/iis", None),
        (f"{MCR}/dotnet/framework/aspnet:4.8", None),
        (f"{MCR}/dotnet/framework/aspnet:4.8-20240709-windowsservercore-ltsc2019", 17763),
        (f"{MCR}/dotnet/aspnet:8.0-nanoserver-1809", 17763),
        (f"{MCR}/oss/kubernetes/windows-host-process-containers-base-image:v1.0.0", None),
        ("mirror.example:5000/mcr/windows/nanoserver", None),
        ("python:3.13-windowsservercore-ltsc2025", 26100),
        ("registry.example/web:2004-ltsc2022", 20348),
        ("registry.example/web:ltsc2019-ltsc2022", None),
    ],
)
def test_windows_image_and_its_build(reference, build):
    image = Image.parse(reference)
    assert (image.is_windows, image.is_linux, image.build) == (True, False, build)


@pytest.mark.parametrize("reference", ["busybox", "docker.io/library/nginx:1.27", "python:3.13-alpine3.21"])
def test_image_for_linux_alone(reference):
    assert Image.parse(reference).is_linux


@pytest.mark.parametrize(
    "reference",
    [
        *("registry.k8s.io/pause:3.10", "registry.k8s.io/e2e-test-images/busybox:1.36.1-1", "python:3.13"),
        *(
            f"{MCR}/dotnet/aspnet:8.0",
            "registry.example/nginx",
            "example/windows:4.0",
            "web:1809",
            "web:10.0.20348",
            "",
        ),
    ],
)
def test_image_that_could_be_for_either_system(reference):
    image = Image.parse(reference)
    assert (image.is_windows, image.is_linux, image.build) == (False, False, None)


def test_server_2025_alone_also_runs_the_release_before_it():
    pairs = {(image, host) for image in SERVER_BUILDS for host in SERVER_BUILDS if runs_on(image, host)}
    assert pairs == {(17763, 17763), (20348, 20348), (20348, 26100), (26100, 26100)}
