"""Linux hosts that are not as bare, or as new, as the others. Each test brings its own."""

from __future__ import annotations

import json

import pytest

from tests.integration.linux_hosts import is_in_service, kubelet_version, run_pod, sh, variables
from tests.lab import site

pytestmark = pytest.mark.slow
LAB = ("--windows", "0", "--linux", "0", "--version", "1.34.3")
DOCKERS_CONFIG = 'disabled_plugins = ["cri"]'


def join(own, host, tmp_path, *arguments, **host_variables):
    (tmp_path / "host.yml").write_text(f"kube_node: {{hosts: {{{host}: {host_variables}}}}}")
    return own.playbook("cluster.yml", "--inventory", tmp_path / "host.yml", "--limit", host, *arguments)


def test_a_sudo_user_joins_a_host_with_its_own_containerd_settings_which_a_reset_puts_back(lab, tmp_path):
    host = "linux-21"
    with lab.guest(host) as own:
        sh(lab, host, f"mkdir /etc/containerd; echo '{DOCKERS_CONFIG}' >/etc/containerd/config.toml")
        sh(lab, host, "echo '/swap.img none swap sw 0 0' >/etc/fstab; useradd -m -p '*' ops")
        sh(lab, host, "cp -r /root/.ssh ~ops; chown -R ops ~ops; echo 'ops ALL=NOPASSWD: ALL' >/etc/sudoers.d/ops")
        settings = {"ansible_user": "ops", "kube_override_hostname": host.upper(), "node_taints": ["test:NoSchedule"]}

        join(own, host, tmp_path, **settings).succeeded()

        assert lab.get("node", host)["spec"]["taints"] == [{"key": "test", "effect": "NoSchedule"}]
        assert sh(lab, host, "cat /etc/fstab").startswith("#")
        assert sh(lab, host, "systemctl is-enabled swap.target; true") == "masked"
        run_pod(lab, "guest", host)
        lab.kubectl("delete", "pod", "guest")

        own.playbook("remove-node.yml", variables(node=host, skip_confirmation=True)).succeeded()

        assert sh(lab, host, "cat /etc/containerd/config.toml") == DOCKERS_CONFIG
        assert sh(lab, host, "cat /etc/fstab") == "/swap.img none swap sw 0 0"
        assert sh(lab, host, "systemctl is-enabled swap.target") == "static"


def test_pods_start_on_a_host_that_lacks_the_resolver_file_that_the_cluster_names(lab, tmp_path):
    def set_kubelet_configuration(text):
        patch = json.dumps({"data": {"kubelet": text}})
        lab.kubectl("patch", "configmap", "--namespace=kube-system", "kubelet-config", "--patch", patch)

    host, usual = "linux-22", lab.get("configmap", "--namespace=kube-system", "kubelet-config")["data"]["kubelet"]
    set_kubelet_configuration(f"{usual}resolvConf: /run/systemd/resolve/resolv.conf\n")
    try:
        with lab.guest(host) as own:
            join(own, host, tmp_path).succeeded()

            assert "resolvConf: /etc/resolv.conf" in sh(lab, host, "cat /var/lib/kubelet/config.yaml")
            run_pod(lab, "guest", host)
            lab.kubectl("delete", "pod", "guest")
    finally:
        set_kubelet_configuration(usual)


def test_a_host_behind_a_proxy_joins_and_the_password_is_never_shown(lab, tmp_path):
    host = "linux-23"
    with lab.guest(host) as own:
        own.fault(host, "proxy-only")
        upstream = {"dl_k8s_io_url": "https://dl.k8s.io", "github_url": "https://github.com"}

        play = join(own, host, tmp_path, variables(**upstream, https_proxy=site.PROXY_URL), "-vvv", "--diff")

        assert "sesame" not in play.succeeded().output
        assert is_in_service(lab, host)
        assert "sesame" not in sh(lab, host, "journalctl; systemctl show containerd kubelet")


def test_a_host_joins_from_a_site_mirror_and_registry_under_a_private_ca(lab, tmp_path):
    host = "linux-24"
    with lab.guest(host) as own:
        own.fault(host, "site-only")
        mirrors = [{"host": f"https://{site.REGISTRY}"}]
        login = {"registry": site.REGISTRY, "username": site.REGISTRY_USER, "password": site.REGISTRY_PASSWORD}
        settings = variables(
            dl_k8s_io_url=f"{site.MIRROR_URL}/dl.k8s.io",
            github_url=f"{site.MIRROR_URL}/github.com",
            kube_ca_certificates=[str(own.site_ca)],
            containerd_registries_mirrors=[
                {"prefix": name, "mirrors": mirrors} for name in ("registry.k8s.io", "ghcr.io")
            ],
            containerd_registry_auth=[login],
        )

        refused = join(own, host, tmp_path, settings, variables(cni_version="9.9.9"))
        assert (refused.failed, refused.says("The mirror has no")) == ({host}, True)
        assert "mixedfleet" not in sh(lab, host, "ls /usr/local/share/ca-certificates /etc/ssl/certs")

        play = join(own, host, tmp_path, settings, "-vvv", "--diff")

        assert "sesame" not in play.succeeded().output
        assert is_in_service(lab, host)


def test_a_host_with_no_way_out_joins_from_a_bundle(lab, tmp_path):
    host, kit = "linux-25", tmp_path / "kit"
    with lab.guest(host) as own:
        settings = variables(kube_bundle=str(kit), kube_version=kubelet_version(lab, "cp-1"))
        own.playbook("bundle.yml", "--limit", host, settings).succeeded()
        for number, image in enumerate((kit / "images/linux/images.txt").read_text().split()):
            if any(name in image for name in ("pause", "kube-proxy", "flannel")):
                lab.save_image(image, "linux", kit / f"images/linux/{number}.tar")
        own.fault(host, "air-gap")

        join(own, host, tmp_path, settings).succeeded()

        assert is_in_service(lab, host)
