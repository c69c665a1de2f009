"""A member of a domain is managed with a domain account, over Kerberos with a real KDC."""

import json

import pytest

from tests.integration.linux_hosts import variables
from tests.integration.upgrading import nodes
from tests.lab import site
from tests.lab.api import is_ready

pytestmark = pytest.mark.slow

LAB = ("--linux", "0", "--windows", "0")
HOST = "win-42"
NAME = f"{HOST}.{site.DOMAIN}"
PSRP = {
    "ansible_connection": "psrp",
    "ansible_psrp_protocol": "http",
    "ansible_psrp_auth": "kerberos",
    "ansible_psrp_negotiate_hostname_override": NAME,
}


@pytest.fixture(scope="module")
def member(lab):
    with lab.guest(HOST) as own:
        own.join_domain(HOST)
        yield own


def playbook(member, folder, settings, *arguments):
    file = folder / "member.json"
    file.write_text(json.dumps({"kube_windows": {"hosts": {HOST: settings}}}))
    return member.playbook(*arguments, "--inventory", file)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ({"ansible_password": "Wr0ng sesame"}, "Check ansible_user and ansible_password."),
        ({"ansible_user": f"nobody@{site.REALM}"}, "Check ansible_user and ansible_password."),
        ({"ansible_user": site.DOMAIN_ADMINISTRATOR.lower()}, "Write the realm in capitals"),
        ({"ansible_user": site.DOMAIN_USER}, "must be in the host's group Administrators"),
        ({"ansible_winrm_kerberos_hostname_override": f"other.{site.DOMAIN}"}, "knows no computer of that name"),
    ],
    ids=["password", "account", "realm", "rights", "name"],
)
def test_mistake_gets_its_remedy_and_no_password_is_shown(member, tmp_path, mistake, advice):
    play = playbook(member, tmp_path, mistake, "join-windows.yml")
    assert play.failed == {HOST}
    assert play.says(advice)
    assert "sesame" not in play.output
    assert member.calls()[HOST] == 0


def test_member_joins_over_winrm_and_reruns_unchanged_over_psrp_and_leaves(member, tmp_path):
    member.playbook("join-windows.yml").succeeded()
    assert is_ready(member.get("node", HOST))
    assert f"{site.DOMAIN_ADMINISTRATOR} for HTTP/{NAME}@{site.REALM}" in member.kdc_log()

    assert playbook(member, tmp_path, PSRP, "join-windows.yml").succeeded().changed == set()

    member.playbook("remove-node.yml", variables(node=HOST, skip_confirmation=True)).succeeded()
    assert HOST not in nodes(member)
