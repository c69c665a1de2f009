"""Connection settings that cannot work, found before any host is contacted.

Ansible's own errors for these speak of a wrong password, or of a folder that cannot be made.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils import settings

_SSH = ("ssh", "smart", "paramiko", "paramiko_ssh")
_REMOTING = ("winrm", "psrp")
# pywinrm has three names for Basic authentication.
_BASIC = {"basic", "plaintext", "ssl"}
# For each plugin: the variable that chooses authentication, and the one that gives Kerberos the host's name.
_CHOICE = {"winrm": "ansible_winrm_transport", "psrp": "ansible_psrp_auth"}
_KERBEROS_NAME = {
    "winrm": "ansible_winrm_kerberos_hostname_override",
    "psrp": "ansible_psrp_negotiate_hostname_override",
}
PASSWORDS = ("ansible_password", "ansible_winrm_password", "ansible_winrm_pass", "ansible_ssh_pass")
# No value of these can hold a comment sign after a space.
VARIABLES = (
    *(f"ansible_{name}" for name in ("connection", "host", "port", "user", "become", "become_method", "shell_type")),
    *(f"ansible_{plugin}_{name}" for plugin in _REMOTING for name in ("host", "port", "user")),
    *(f"ansible_winrm_{name}" for name in ("scheme", "server_cert_validation", "message_encryption", "cert_pem")),
    *_CHOICE.values(),
    *_KERBEROS_NAME.values(),
)


def connection_problems(host: str, is_windows: bool, given: Mapping[str, Any]) -> Iterator[str]:
    """`given` holds those of VARIABLES that are set. A problem does not name the host, so that hosts can share it."""
    commented = [name for name, value in given.items() if settings.has_trailing_comment(value)]
    written = given.get("ansible_connection")
    plugin = "ssh" if written is None else str(written).rpartition(".")[2]
    if commented:
        yield from (f"{name} {settings.TRAILING_COMMENT}" for name in commented)
    elif not re.fullmatch(r"[A-Za-z0-9_]+", plugin.strip()):
        yield f"ansible_connection is '{written}', which names no connection. Write ssh, winrm or psrp."
    elif plugin != plugin.strip().lower():
        yield f"ansible_connection is '{plugin}', which Ansible does not know. Write {plugin.strip().lower()}."
    elif is_windows:
        yield from _windows_problems(host, plugin, given)
    elif plugin in _REMOTING:
        yield (
            f"ansible_connection is {plugin}, but the groups make it a Linux host. List a Windows host in "
            "kube_windows, and set WinRM's variables for that group only."
        )


def password_warning(name: str, written: Any) -> str | None:
    if isinstance(written, (int, float)):
        return f"{name} is read as a number or a switch, which can change it (0123 becomes 83). Put it in quotes."
    if isinstance(written, str) and (" # " in written or " ; " in written) and "{{" not in written:
        return f"{name} looks as if it {settings.TRAILING_COMMENT}"
    return None


def _windows_problems(host: str, plugin: str, given: Mapping[str, Any]) -> Iterator[str]:
    if plugin in _SSH and str(given.get("ansible_shell_type")).rpartition(".")[2] not in ("powershell", "cmd"):
        yield (
            "It has no connection settings for Windows, so Ansible would treat it as Linux over SSH. For "
            "kube_windows, set ansible_connection: winrm, ansible_winrm_transport: ntlm, ansible_user and "
            "ansible_password; or, for OpenSSH, set ansible_shell_type to its default shell, cmd or powershell."
        )
    becomes = str(given.get("ansible_become")).lower() in ("true", "yes", "on", "y", "t", "1")
    if becomes and not str(given.get("ansible_become_method")).endswith("runas"):
        yield (
            "ansible_become is on, but Windows has no sudo. Do not set it with -e: "
            "tasks on Linux hosts ask for root themselves."
        )
    if plugin in _REMOTING:
        yield from _authentication_problems(host, plugin, given)


def _authentication_problems(host: str, plugin: str, given: Mapping[str, Any]) -> Iterator[str]:
    user = str(given.get(f"ansible_{plugin}_user") or given.get("ansible_user") or "")
    address = str(given.get(f"ansible_{plugin}_host") or given.get("ansible_host") or host)
    choice = _CHOICE[plugin]
    unchosen = "negotiate" if plugin == "psrp" else "kerberos" if "@" in user else "basic"
    chosen = given.get(choice) or unchosen
    methods = {str(method).strip() for method in (chosen if isinstance(chosen, list) else str(chosen).split(","))}

    if any(method != method.lower() for method in methods):
        yield f"{choice} is '{chosen}', which Ansible knows only in lower case. Write {str(chosen).lower()}."
    if methods == {"kerberos"} and _is_address(address) and not given.get(_KERBEROS_NAME[plugin]):
        reason = "" if given.get(choice) else " (Ansible's choice for a user with @)"
        yield (
            f"It uses Kerberos{reason} with an IP address, but Kerberos needs the host's name. "
            f"Use its DNS name, or set {_KERBEROS_NAME[plugin]}, or set {choice}: ntlm."
        )
    domain = user.rpartition("\\")[0].lower()
    own_names = [name.lower().partition(".")[0] for name in (host, address)]
    is_local = "@" not in user and domain in ("", ".", *own_names)
    if methods <= _BASIC and not is_local and not given.get("ansible_winrm_cert_pem"):
        reason = "" if given.get(choice) else " (Ansible's default)"
        yield (
            f"ansible_user is a domain account, which Basic authentication{reason} cannot serve. "
            f"Set {choice} to ntlm or kerberos."
        )


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True
