from contextlib import nullcontext

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.control_plane.manifests import Manifest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.linux.etcd import external

HERE, THERE, DEAD = "https://127.0.0.1:2379", "https://198.51.100.2:2379", "https://198.51.100.3:2379"


class Members:
    def is_healthy(self, url):
        return url != DEAD


@pytest.mark.parametrize(
    ("urls", "is_known_member", "is_refused"),
    [
        ([HERE, THERE], False, False),
        ([HERE, THERE, DEAD], False, True),
        ([THERE, DEAD], False, False),
        ([THERE, DEAD], True, True),
    ],
)
def test_host_of_a_member_waits_for_all_of_them(monkeypatch, urls, is_known_member, is_refused):
    server = Manifest(f"- --etcd-servers={','.join(urls)}\n- --etcd-certfile=/client.crt\n")
    monkeypatch.setattr(external, "manifest", {"kube-apiserver": server}.get)
    monkeypatch.setattr(external.Etcd, "of", lambda _server: Members())
    with pytest.raises(Refusal, match=f"not healthy at {DEAD}, so") if is_refused else nullcontext():
        external.require_every_member(0, is_known_member)
