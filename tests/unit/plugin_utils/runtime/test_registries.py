import json
import tomllib

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.registries import Registries

LOGIN = {"username": "me", "password": "s3cret"}
# me:s3cret
ENCODED = "bWU6czNjcmV0"
HUB = ["docker.io", "index.docker.io", "registry-1.docker.io", "https://index.docker.io/v1/", "https://Docker.io:443"]
USUAL = {"capabilities": ["pull", "resolve"]}


def logins(*entries, **variables):
    registries = read_settings(Registries, {"containerd_registry_auth": list(entries), **variables})
    return {host: config["auth"] for host, config in registries.registry_table("/c")["configs"].items()}


def files(*entries):
    texts = read_settings(Registries, {"containerd_registries_mirrors": list(entries)}).hosts_files()
    return {folder: tomllib.loads(text) for folder, text in texts.items()}


def mirrored(**keys):
    return {"prefix": "quay.io", "mirrors": [{"host": "https://m.example", **keys}]}


@pytest.mark.parametrize("spelling", [*HUB, "hub.docker.com"])
def test_docker_hubs_login_is_stored_under_the_host_that_containerd_contacts(spelling):
    assert logins({"registry": spelling, **LOGIN}) == {"registry-1.docker.io": LOGIN}


def test_docker_hubs_login_also_serves_its_other_names_where_those_are_contacted():
    mirrors = [{"prefix": "docker.io", "mirrors": [{"host": "index.docker.io"}]}]
    found = logins({"registry": "registry.hub.docker.com", **LOGIN}, containerd_registries_mirrors=mirrors)
    assert found == dict.fromkeys(["registry-1.docker.io", "registry.hub.docker.com", "index.docker.io"], LOGIN)


def test_one_login_under_two_spellings_counts_once():
    assert logins(*({"registry": name, **LOGIN} for name in HUB)) == {"registry-1.docker.io": LOGIN}


@pytest.mark.parametrize(
    ("written", "stored"),
    [({"identitytoken": "t"}, {"identitytoken": "t"}), ({"auth": ENCODED, **LOGIN}, {"auth": ENCODED})],
)
def test_each_kind_of_login_that_containerd_knows_is_accepted(written, stored):
    assert logins({"registry": "https://r.example:5000/v2/", **written}) == {"r.example:5000": stored}


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([{"registry": "r.example", "skip_verify": True, **LOGIN}], "skip_verify"),
        ([{"registry": "r.example", "auth": "me:s3cret"}], "base64"),
        ([{"registry": "r.example", "auth": "czNjcmV0"}], "base64"),
        ([{"registry": "r.example", "auth": ENCODED, "username": "you", "password": "s3cret"}], "more than one"),
        ([{"registry": "r.example", "identitytoken": "s3cret", **LOGIN}], "more than one"),
        ([{"registry": "r.example", "username": "", "password": "s3cret"}], "username"),
        ([{"registry": "r.example", "username": "me", "password": 1234}], "quotes"),
        ([{"registry": "_default", **LOGIN}], "_default"),
        ([{"registry": "me:s3cret@r.example", **LOGIN}], "not a host"),
        ([{"registry": "docker.io", **LOGIN}, {"registry": "index.docker.io", **LOGIN, "username": "you"}], "twice"),
    ],
)
def test_login_that_containerd_would_drop_or_reject_is_refused_without_its_password(entries, cause):
    with pytest.raises(Refusal, match=f"^containerd_registry_auth .*{cause}") as refusal:
        logins(*entries)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("spelling", HUB)
def test_docker_hubs_mirror_is_in_the_folder_that_containerd_reads(spelling):
    assert files(mirrored() | {"prefix": spelling})["docker.io"] == {"host": {"https://m.example": USUAL}}


@pytest.mark.parametrize("host", ["registry.corp.example", "httpcache.example:5000/v2/hub", "[2001:db8::1]:5000"])
def test_mirror_or_server_without_a_scheme_is_https(host):
    assert files({"prefix": "quay.io", "server": host, "mirrors": [{"host": host}]}) == {
        "quay.io": {"server": f"https://{host}", "host": {f"https://{host}": USUAL}}
    }


def test_every_key_of_a_mirror_arrives():
    keys = {
        "capabilities": ["Pull", "push", "referrers"],
        "ca": ["/a.pem"],
        "client": ["/b.pem", ["/c.pem", "/c.key"]],
        "header": {"x-one": "1", "x-two": ["1", "2"]},
        "skip_verify": False,
        "override_path": True,
        "dial_timeout": "1m0.5s",
    }
    assert files(mirrored(**keys)) == {"quay.io": {"host": {"https://m.example": keys}}}


@pytest.mark.parametrize("entry", [{"prefix": "quay.io"}, mirrored() | {"server": "https://s.example"}])
def test_keys_beside_the_prefix_are_those_of_the_registry_itself(entry):
    written = files({**entry, "skip_verify": "yes", "ca": "/a.pem"})["quay.io"]
    assert (written["skip_verify"], written["ca"]) == (True, "/a.pem")


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ([mirrored() | {"skip_verify": True}], "skip_verify beside `prefix` for quay.io.*`server: https://quay.io`"),
        ([{"prefix": "quay.io", "mirror": []}], "the key mirror "),
        ([mirrored(insecure=True)], "the key insecure "),
        ([mirrored(capabilities=["pull", "fetch"])], "capabilities"),
        ([mirrored(skip_verify="maybe")], "skip_verify"),
        ([mirrored(ca=True)], " ca "),
        ([mirrored(ca="-----BEGIN CERTIFICATE-----\nAA==\n")], " ca "),
        ([mirrored(client=[["/a", "/b", "/c"]])], "client"),
        ([mirrored(header="Authorization: s3cret")], "header"),
        ([mirrored(header={"x-id": 7})], "header"),
        ([mirrored(dial_timeout=5)], "dial_timeout"),
        ([mirrored(host="https://me:s3cret@m.example")], "containerd_registry_auth"),
        ([mirrored(host="https://m.example?ns=1")], "host"),
        ([mirrored(host="https://m .example")], "host"),
        ([mirrored(host="ftp://m.example")], "host"),
        ([mirrored() | {"prefix": "*"}], "_default"),
        ([mirrored(), mirrored(skip_verify=True)], "quay.io twice"),
        ([{"prefix": "quay.io", "mirrors": [{"host": "m.example"}, {"host": "m.example", "ca": "/a"}]}], "twice"),
    ],
)
def test_mirror_that_containerd_would_drop_or_reject_is_refused_by_name(entries, cause):
    with pytest.raises(Refusal, match=f"^containerd_registries_mirrors .*{cause}") as refusal:
        files(*entries)
    assert "s3cret" not in str(refusal.value)


def test_settings_given_as_json_text_are_read():
    assert read_settings(Registries, {"containerd_registries_mirrors": json.dumps([mirrored()])}).hosts_files() == {
        "quay.io": '[host."https://m.example"]\ncapabilities = ["pull", "resolve"]\n'
    }
