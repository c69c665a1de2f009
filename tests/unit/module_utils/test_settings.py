import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils import settings
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.downloads import Mirrors, without_credentials
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.release.versions import Version
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.inventory.node_settings import NodeSettings

DIGEST = "ab" * 32


@pytest.mark.parametrize("unset", [None, "", "  "])
def test_empty_variable_takes_its_default(unset):
    assert read_settings(NodeSettings, dict.fromkeys(settings.variable_names(NodeSettings), unset)) == NodeSettings()


def test_empty_list_of_taints_is_not_the_same_as_none_given():
    assert read_settings(NodeSettings, {"node_taints": []}).node_taints == []
    assert read_settings(NodeSettings, {}).node_taints is None


def test_hosts_do_not_share_a_default():
    NodeSettings().node_labels["changed"] = "here"
    assert NodeSettings().node_labels == {}


def test_every_bad_variable_is_reported_by_name():
    bad = {"kube_version": 1.3, "ip": "10.0.0", "node_taints": "gpu", "kube_join_timeout": "soon"}
    with pytest.raises(Refusal) as refusal:
        read_settings(NodeSettings, bad)
    assert sorted(problem.split()[0] for problem in refusal.value.problems) == sorted(bad)
    assert all(line.startswith("win-1: ") for line in str(refusal.value.about("win-1")).splitlines())


@pytest.mark.parametrize(
    ("parser", "written", "expected"),
    [
        *((settings.switch, word, True) for word in (True, "yes", "True", "on", 1)),
        *((settings.switch, word, False) for word in (False, "no", "False", "off", 0)),
        (settings.seconds, "90", 90),
        (settings.seconds, "1h30m5s", 5405),
        (settings.whole_number, " 7 ", 7),
        (settings.text_list, "a, b,,c", ["a", "b", "c"]),
        (settings.text_list, ["a,b", 1], ["a,b", "1"]),
        (settings.choice("vxlan", "host-gw"), " VXLAN", "vxlan"),
        (settings.url, "https://mirror.example/k8s/", "https://mirror.example/k8s"),
        (settings.checksums, {"/a/b.exe": f"sha256:{DIGEST.upper()}"}, {"a/b.exe": DIGEST}),
    ],
)
def test_values_are_read_as_people_write_them(parser, written, expected):
    assert parser(written) == expected


@pytest.mark.parametrize(
    ("parser", "written"),
    [
        (settings.switch, "maybe"),
        (settings.seconds, "-5"),
        (settings.seconds, "5 minutes"),
        (settings.whole_number, 1.5),
        (settings.whole_number, True),
        (settings.text, ["a"]),
        (settings.text, False),
        (settings.text_list, {"a": 1}),
        (settings.mapping, "a=b"),
        (settings.choice("vxlan"), "udp"),
        (settings.url, "mirror.example"),
        (settings.checksums, {"a.exe": DIGEST[:40]}),
    ],
)
def test_bad_value_is_refused_with_what_to_write(parser, written):
    with pytest.raises(ValueError, match="Write"):
        parser(written)


def test_password_in_an_address_is_never_repeated():
    with pytest.raises(Refusal) as refusal:
        read_settings(Mirrors, {"github_url": "ftp://me:hunter2@mirror.example"})
    assert "hunter2" not in str(refusal.value)
    assert without_credentials("at https://me:p@ss@mirror.example/a@b") == "at https://********@mirror.example/a@b"


def test_pinned_checksum_replaces_the_published_one():
    path = "release/v1.34.3/bin/windows/amd64/kubelet.exe"
    published, pinned = (
        Mirrors(kube_checksums=checksums).kubernetes(Version(1, 34, 3), "windows", "amd64", "kubelet.exe")
        for checksums in ({}, {path: DIGEST})
    )
    assert (published.sha256, published.checksum_url) == (None, f"https://dl.k8s.io/{path}.sha256")
    assert (pinned.sha256, pinned.checksum_url) == (DIGEST, None)
