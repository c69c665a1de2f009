"""Ansible puts the word kerberos before every failure of that transport, whatever its cause."""

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.windows.connection.remedies import remedy

KINIT = "Kerberos auth failure for principal svc@CORP.EXAMPLE: kinit: {} while getting initial credentials"
TICKET = "kerberos: authGSSClientStep() failed: (('Unspecified GSS failure.', 851968), ('{}', -1765328377))"


@pytest.mark.parametrize(
    ("cause", "advice"),
    [
        ("kerberos: HTTPConnectionPool(host='win-1', port=5985): [Errno 113] No route to host", "that it is up"),
        ("WinRM Kerberos authentication requested but the python kerberos library is not installed.", "[kerberos]"),
        ("Kerberos auth failure when calling kinit cmd 'kinit': No such file or directory", "krb5-user"),
        (KINIT.format("Preauthentication failed"), "ansible_password"),
        (KINIT.format("Client 'svc@CORP.EXAMPLE' not found in Kerberos database"), "ansible_user"),
        (KINIT.format("Client's credentials have been revoked"), "locked"),
        (KINIT.format("KDC reply did not match expectations"), "in capitals"),
        (KINIT.format("Cannot contact any KDC for realm 'CORP.EXAMPLE'"), "port 88"),
        (TICKET.format("Server not found in Kerberos database"), "DNS name"),
        (TICKET.format("Clock skew too great"), "five minutes"),
        (TICKET.format("No Kerberos credentials available (default cache: FILE:/tmp/krb5cc_0)"), "kinit"),
    ],
)
def test_each_kerberos_failure_gets_its_own_remedy(cause, advice):
    assert advice in remedy(cause)
