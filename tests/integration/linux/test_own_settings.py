"""What somebody set on a host before it became ours is kept, or the host is refused."""

import pytest

from tests.integration.linux_hosts import sh, variables
from tests.integration.windows_hosts import state

pytestmark = pytest.mark.slow
LAB = ("--linux", "0", "--windows", "0")
LOGIN = """[plugins.'io.containerd.grpc.v1.cri'.registry.configs.'r.example'.auth]
username = 'me'
password = 'sesame'
"""


def test_windows_node_is_adopted_with_its_edits_once_the_lines_are_pasted(lab):
    host = "win-45"
    adopt = ("upgrade-cluster.yml", "--limit", host, variables(kube_windows_adopt=True, kube_max_unavailable="100%"))
    with lab.guest(host) as own:
        lab.build_by_hand(host, "v1.33.4")
        sh(lab, host, "sed -i 's/--enable-debugging-handlers/& --max-pods=50/' /c/k/StartKubelet.ps1")
        lab.exec(host, "tee", "-a", "/c/Program Files/containerd/config.toml", stdin=LOGIN)

        refused = own.playbook(*adopt, "--check", "-vvv")

        assert (refused.failed, "sesame" in refused.output) == ({host}, False)
        assert refused.says("--max-pods=50")
        assert "nssm" in state(lab, host)["services"]["kubelet"]["image_path"]

        login = {"registry": "r.example", "username": "me", "password": "sesame"}
        kept = variables(kubelet_custom_flags=["--max-pods=50"], containerd_registry_auth=[login])
        own.playbook(*adopt, kept).succeeded()

        assert "--max-pods=50" in state(lab, host)["services"]["kubelet"]["image_path"]


def test_linux_host_is_refused_before_its_login_is_dropped(lab):
    host, theirs = "linux-26", f"version = 2\n{LOGIN}"
    build = ("cluster.yml", "--limit", host)
    with lab.guest(host) as own:
        lab.exec(host, "install", "-D", "/dev/stdin", "/etc/containerd/config.toml", stdin=theirs)

        refused = own.playbook(*build, "-vvv")

        assert (refused.failed, refused.changed, "sesame" in refused.output) == ({host}, set(), False)
        assert refused.says("containerd_registry_auth")
        own.playbook(*build, "--check", variables(kube_discard_host_edits=["containerd.login.r.example"])).succeeded()


def test_windows_host_is_refused_an_unknown_key_and_loses_only_containerds_part_of_a_moved_root(lab):
    host = "win-46"
    with lab.guest(host) as own:
        own.fault(host, "no-reboot-needed")
        sh(lab, host, "mkdir /c/data && touch /c/data/theirs")
        refused = own.playbook("join-windows.yml", variables(containerd_extra_config={"oom_scor": 1}))
        assert (refused.failed, refused.says("It does not know: oom_scor")) == ({host}, True)
        assert "containerd" not in state(lab, host)["services"]

        own.playbook("join-windows.yml", variables(containerd_extra_config={"root": r"C:\data"})).succeeded()
        sh(lab, host, "mkdir -p /c/data/io.containerd.content.v1.content/blobs")
        own.playbook("remove-node.yml", variables(node=host, skip_confirmation=True)).succeeded()
        assert lab.exec(host, "ls", "/c/data").split() == ["theirs"]
