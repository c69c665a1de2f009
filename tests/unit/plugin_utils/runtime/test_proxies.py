from dataclasses import replace

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.proxies import Proxies
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.registries import Registries

from tests.unit.plugin_utils.linux import test_situation as linux
from tests.unit.plugin_utils.windows.host import Host, join, upgrade, wanted
from tests.unit.plugin_utils.windows.world import cluster, cluster_with_node


def proxies(**variables):
    return read_settings(Proxies, {"http_proxy": "plain:3128", "https_proxy": "http://secure:3128", **variables})


def test_without_a_proxy_there_is_no_environment():
    assert read_settings(Proxies, {"no_proxy": "a.example"}).environment(["192.0.2.10"]) == {}


def test_cluster_addresses_bypass_the_proxy_and_appear_once():
    environment = proxies(no_proxy="a.example, localhost").environment(["192.0.2.10", "", "192.0.2.10"])
    assert sorted(environment["NO_PROXY"].split(",")) == ["127.0.0.1", "192.0.2.10", "a.example", "localhost"]
    assert (environment["HTTP_PROXY"], environment["HTTPS_PROXY"]) == ("http://plain:3128", "http://secure:3128")


def test_scheme_chooses_the_proxy():
    assert proxies().for_url("http://a.example/x") == "http://plain:3128"
    assert proxies().for_url("https://a.example/x") == "http://secure:3128"


@pytest.mark.parametrize(
    ("entry", "host", "bypassed"),
    [
        ("*", "a.example", True),
        ("corp.example", "corp.example", True),
        ("corp.example", "me:secret@Mirror.Corp.example", True),
        (".CORP.example", "mirror.corp.example", True),
        ("*.corp.example", "mirror.corp.example", True),
        ("corp.example", "notcorp.example", False),
        ("corp.example:8443", "corp.example:8443", True),
        ("corp.example:8443", "corp.example:443", False),
        ("10.0.0.0/8", "10.1.2.3:8443", True),
        ("10.0.0.0/8", "110.1.2.3", False),
        ("10.0.0.1", "10.0.0.11", False),
        ("2001:db8::/32", "[2001:db8::1]", True),
        ("10.*", "10.1.2.3", True),
        ("10.*", "110.1.2.3", False),
        ("<local>", "mirror:8443", True),
        ("<local>", "mirror.example", False),
        ("<local>", "[2001:db8::1]", False),
    ],
)
def test_no_proxy_matches_whole_names_and_ranges(entry, host, bypassed):
    assert (proxies(no_proxy=entry).for_url(f"https://{host}/file") is None) is bypassed


@pytest.mark.parametrize(
    ("written", "entries"),
    [
        ("a.example ; b.example", "a.example,b.example"),
        ("localhost ;mirror ; 10.0.0.0/8 ;", "localhost,mirror,10.0.0.0/8"),
        ("a.example, b ; .corp.example", "a.example,b,.corp.example"),
        ("a.example b.example", "a.example,b.example"),
    ],
)
def test_no_proxy_with_semicolons_or_spaces_is_read_like_the_comma_form(written, entries):
    assert proxies(no_proxy=written).environment([]) == proxies(no_proxy=entries).environment([])


@pytest.mark.parametrize("written", ["a.example ; our own servers", "a.example ; b.example # ours", "; a.example"])
def test_comment_after_no_proxy_is_not_taken_for_hosts(written):
    with pytest.raises(Refusal, match="no_proxy ends in a comment"):
        proxies(no_proxy=written)


@pytest.mark.parametrize(
    ("written", "login"),
    [
        (r"corp\svc:s3cret", "corp%5Csvc:s3cret"),
        (r"corp\svc:s3cret%40", "corp%5Csvc:s3cret%40"),
        ("me:s3cret 100%", "me:s3cret%20100%25"),
        ('me:[s3cret]^"\N{EURO SIGN}', "me:%5Bs3cret%5D%5E%22%E2%82%AC"),
    ],
)
def test_login_that_go_cannot_parse_is_encoded(written, login):
    environment = proxies(https_proxy=f"http://{written}@proxy.example:8080").environment([])
    assert environment["HTTPS_PROXY"] == f"http://{login}@proxy.example:8080"


@pytest.mark.parametrize(
    "written",
    ["http://me@corp.example:p@ss:w0rd!$&'()*+,;=~@proxy:3128", "https://corp%5csvc:%2F@[2001:db8::1]:3128/path"],
)
def test_proxy_that_go_can_parse_stays_as_written_so_that_no_node_restarts(written):
    assert proxies(https_proxy=written).environment([])["HTTPS_PROXY"] == written


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("http://corp\tom:s3cret@proxy:3128", "single quotes"),
        (r"http://corp\\svc:s3cret@proxy:3128", "two backslashes"),
        ("http://me:s3cret%41%@proxy:3128", "%25"),
        ("http://me:123/s3cret@proxy:3128", "%2F"),
        ("http://me:123?s3cret@proxy:3128", "%3F"),
        ("http://me:s3cret@proxy one:3128", "one host"),
        ("http://me:s3cret@one,two", "one host"),
        ("http=proxy:80;https=proxy:443", "one host"),
    ],
)
def test_proxy_whose_meaning_is_unclear_is_refused_without_its_password(written, cause):
    with pytest.raises(Refusal, match=f"^https_proxy .*{cause}") as refusal:
        proxies(https_proxy=written)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("written", "for_go"),
    [
        ("10.*", "10.0.0.0/8"),
        ("192.168.*.*", "192.168.0.0/16"),
        ("192.0.2.*", "192.0.2.0/24"),
        ("172.3*", "172.3.0.0/16,172.30.0.0/15,172.32.0.0/13"),
        ("*corp.example", "corp.example"),
        ("https://mirror.example:8443/", "mirror.example:8443"),
        ("*.corp.example,*,::1", "*.corp.example,*,::1"),
    ],
)
def test_windows_bypass_entry_is_written_as_go_matches_it(written, for_go):
    assert proxies(no_proxy=written).environment([])["NO_PROXY"] == f"{for_go},localhost,127.0.0.1"
    assert not list(proxies(no_proxy=written).bypass_problems())


def test_local_covers_each_registry_whose_name_has_no_dot_on_both_systems():
    variables = {
        "https_proxy": "proxy:3128",
        "no_proxy": "<local>",
        "kube_image_repo": "images:5000/k8s",
        "containerd_registries_mirrors": [{"prefix": "_default", "mirrors": [{"host": "cache"}, {"host": "a.test"}]}],
        "containerd_registry_auth": [{"registry": "harbor:443", "username": "me", "password": "it"}],
    }
    site = replace(
        linux.site(version=None, kube_image_repo=variables["kube_image_repo"]),
        proxies=read_settings(Proxies, variables),
        registries=read_settings(Registries, variables),
    )
    for environment in (wanted(**variables).environment, site.proxy_environment):
        bypassed = set(environment["NO_PROXY"].split(","))
        assert bypassed >= {"images", "cache", "harbor"}
        assert not bypassed & {"<local>", "a.test", "_default"}


@pytest.mark.parametrize("entry", ["web*", "10.*.0.1", "*.corp.*", "300.*"])
def test_wildcard_that_go_cannot_match_keeps_a_new_host_out_and_blocks_no_node(entry):
    variables = {"https_proxy": "proxy:3128", "no_proxy": entry}
    site = replace(linux.site(), proxies=read_settings(Proxies, variables))
    assert f"no_proxy has {entry}," in linux.problems(linux.BARE, linux.NOBODY, site, "join")
    with pytest.raises(Refusal, match="no_proxy has"):
        wanted(**variables)

    node = join(Host(), cluster(), no_proxy=entry)
    assert upgrade(node, cluster_with_node("1.34.3"), "one", **variables)
