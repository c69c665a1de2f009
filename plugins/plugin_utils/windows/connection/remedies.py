"""What to do about each way in which a connection to Windows fails."""

from __future__ import annotations

_ACCOUNT = "Check ansible_user and ansible_password."
_PACKAGE = "Install pywinrm[kerberos], or pypsrp[kerberos], in the Python that runs Ansible."
_REALM = "Write the realm in capitals, as in svc@CORP.EXAMPLE, and check it in the controller's krb5.conf."
_TICKET = "Set ansible_password, or get a ticket with kinit."
# The first sign that the error holds decides. Kerberos' are the texts of MIT krb5.
_REMEDIES = {
    "kerberos library is not installed": _PACKAGE,
    "requires the python gssapi library": _PACKAGE,
    "when calling kinit cmd": "Install kinit on the controller: krb5-user on Debian, krb5-workstation on RHEL.",
    "password incorrect": _ACCOUNT,
    "preauthentication failed": _ACCOUNT,
    "not found in kerberos database while getting initial": _ACCOUNT,
    "credentials have been revoked": "The account is locked or disabled. Have it unlocked, and check ansible_password.",
    "password has expired": "Change the account's password in the domain, and in ansible_password.",
    "not found in kerberos database": (
        "The domain knows no computer of that name. Use the host's DNS name in ansible_host, or set "
        "ansible_winrm_kerberos_hostname_override or ansible_psrp_negotiate_hostname_override."
    ),
    "cannot find kdc": _REALM,
    "kdc reply did not match": _REALM,
    "cannot contact any kdc": "Check that the controller reaches a domain controller on port 88.",
    "clock skew": "Bring the clocks of the controller, the host and the domain within five minutes of each other.",
    "no kerberos credentials": _TICKET,
    "ticket expired": _TICKET,
    "credentials were rejected": (
        f"{_ACCOUNT} The account must be in the host's group Administrators. A domain account needs "
        "ansible_winrm_transport: ntlm or kerberos, and in an INI inventory a value with # or \\ needs quotes."
    ),
    "certificate_verify_failed": "Set ansible_winrm_ca_trust_path to the CA of the host's WinRM certificate.",
    "via ssh": "For WinRM, set ansible_connection: winrm for kube_windows.",
    # An encrypted session is out of step after a request that timed out, and Ansible reports only the next one.
    "code 400": (
        "If a warning above says that a read timed out, the host is busy: raise ansible_winrm_read_timeout_sec. "
        "Then run the same command again."
    ),
    "no module named": "Install pywinrm in the Python that runs Ansible.",
}
_FALLBACK = "Check that it is up and that WinRM answers at ansible_host, then run the same command again."


def remedy(cause: str) -> str:
    return next((advice for sign, advice in _REMEDIES.items() if sign in cause.lower()), _FALLBACK)
