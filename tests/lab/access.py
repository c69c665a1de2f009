"""The ways into a lab: DIR/inventory.yml, DIR/run and DIR/kubectl."""

from __future__ import annotations

import importlib.util
import secrets
import shlex
import shutil
import sys
from pathlib import Path

import yaml

from tests.lab import disks, network, settings, site
from tests.lab.layout import CACHE, FILES, REPOSITORY, Host, LabFolder
from tests.lab.setup import kerberos
from tests.lab.shell import LabError, attempt, remove_tree, run, write

GROUPS = {"cp": "kube_control_plane", "linux": "kube_node", "win": "kube_windows"}
KUBESPRAY_GROUPS = {**GROUPS, "cp": "kube-master", "linux": "kube-node"}
PUBLIC_FILES = ("inventory.yml", "run", "kubectl")

RUN = """\
#!/bin/sh
# Run a command on the lab's network.
[ $# -gt 0 ] || {{ echo "usage: $0 COMMAND..." >&2; exit 2; }}
[ "$(readlink {namespace})" = {identity} ] || {{ echo "$0: the lab is not running" >&2; exit 1; }}
command -v ansible-playbook >/dev/null || export PATH={programs}:"$PATH"
# Ansible is to find the lab's copy of ansible.windows first.
export PYTHONPATH={collections}"${{PYTHONPATH:+:$PYTHONPATH}}"
# The clone's ansible.cfg names ~/.ansible/collections, where a stock copy would come before it.
if [ -z "$ANSIBLE_COLLECTIONS_PATH" ] && [ "${{ANSIBLE_CONFIG:-ansible.cfg}}" -ef {repository}/ansible.cfg ]; then
    ANSIBLE_COLLECTIONS_PATH={repository}/collections
fi
[ -z "$ANSIBLE_COLLECTIONS_PATH" ] || export ANSIBLE_COLLECTIONS_PATH={collections}:"$ANSIBLE_COLLECTIONS_PATH"
if [ -e {domain}/krb5.conf ]; then
    export KRB5_CONFIG={domain}/krb5.conf PYTHONPATH="$PYTHONPATH":{kerberos}
fi
exec nsenter --net={namespace} -- "$@"
"""
KUBECTL = """\
#!/bin/sh
# An administrator's kubectl for the lab's cluster.
PYTHONPATH={repository} exec {python} -P -m tests.lab.kubectl {lab} "$@"
"""


def create_credentials(lab: LabFolder) -> None:
    remove_tree(lab.ssh)
    lab.ssh.mkdir(mode=0o700)
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "lab", "-f", lab.ssh / "key")
    host_key = (CACHE / "rootfs/etc/ssh/ssh_host_ed25519_key.pub").read_text()
    write(lab.ssh / "known_hosts", f"10.77.* {host_key}")
    write(lab.state / "windows-password", f"Lab-{secrets.token_hex(8)}", 0o600)


def _ssh_settings(lab: LabFolder) -> dict[str, object]:
    options = (
        "ControlMaster=auto",
        "ControlPersist=120s",
        "ServerAliveInterval=10",
        "IdentitiesOnly=yes",
        f"UserKnownHostsFile={lab.ssh}/known_hosts",
    )
    return {
        "ansible_user": "root",
        "ansible_python_interpreter": "/usr/bin/python3",
        "ansible_ssh_private_key_file": f"{lab.ssh}/key",
        "ansible_ssh_args": "-F none " + " ".join(f"-o {option}" for option in options),
        "ansible_ssh_pipelining": True,
        "ansible_control_path_dir": str(lab.ssh),
    }


def _winrm_settings(lab: LabFolder) -> dict[str, object]:
    return {
        "ansible_connection": "winrm",
        "ansible_port": 5985,
        "ansible_winrm_transport": "ntlm",
        "ansible_user": disks.WINDOWS_USER,
        "ansible_password": disks.windows_password(lab),
    }


def _host_settings(host: Host) -> dict[str, object]:
    member = {
        "ansible_user": site.DOMAIN_ADMINISTRATOR,
        "ansible_password": site.DOMAIN_PASSWORD,
        "ansible_winrm_transport": "kerberos",
        # The lab has no DNS, and its Kerberos is not the machine's.
        "ansible_winrm_kerberos_hostname_override": f"{host.name}.{site.DOMAIN}",
        "ansible_winrm_kinit_cmd": str(kerberos.prefix() / "bin/kinit"),
        "ansible_winrm_kinit_env_vars": ["KRB5_CONFIG"],
    }
    return {"ansible_host": host.address, **(member if host.keytab.exists() else {})}


def _inventory(lab: LabFolder, members: list[Host]) -> str:
    linux = {**_ssh_settings(lab), **settings.linux_variables(settings.containerd_major(lab))}
    is_kubespray = lab.kubespray_record.exists()
    groups: dict[str, object] = {
        group: {
            "hosts": {host.name: _host_settings(host) for host in members if host.kind == kind},
            "vars": _winrm_settings(lab) if kind == "win" else linux,
        }
        for kind, group in (KUBESPRAY_GROUPS if is_kubespray else GROUPS).items()
    }
    if is_kubespray:
        groups["etcd"] = {"children": {"kube-master": {}}}
        groups["k8s-cluster"] = {"children": {"kube-master": {}, "kube-node": {}}}
    variables = settings.variables(lab) | ({"ansible_become": True} if is_kubespray else {})
    return yaml.safe_dump({"all": {"vars": variables, "children": groups}}, sort_keys=False)


def write_inventory(lab: LabFolder) -> None:
    guests = [host for host in lab.hosts() if host.own_inventory.exists()]
    listed = [host for host in lab.hosts() if host not in guests]
    write(lab.path / "inventory.yml", _inventory(lab, listed), 0o600)
    for guest in guests:
        write(guest.own_inventory, _inventory(lab, [*(host for host in listed if host.kind == "cp"), guest]), 0o600)


def _copy_ansible_windows(lab: LabFolder) -> Path:
    """Only the part of win_updates that runs on the host differs, since it needs Windows' update agent."""
    installed = importlib.util.find_spec("ansible_collections.ansible.windows")
    if not installed or not installed.submodule_search_locations:
        raise LabError("ansible.windows is not installed beside this Python. Run `make setup`.")
    copy = lab.state / "collections/ansible_collections/ansible/windows"
    shutil.copytree(next(iter(installed.submodule_search_locations)), copy, dirs_exist_ok=True)
    shutil.copyfile(FILES / "win_updates.ps1", copy / "plugins/modules/win_updates.ps1")
    return copy.parents[2]


def write_scripts(lab: LabFolder) -> None:
    namespace = network.namespace(lab)
    values = {
        "namespace": namespace,
        "identity": namespace.readlink(),
        "programs": Path(sys.executable).parent,
        "python": sys.executable,
        "repository": REPOSITORY,
        "lab": lab.path,
        "domain": lab.domain,
        "kerberos": kerberos.modules(kerberos.OWN_PYTHON),
        "collections": _copy_ansible_windows(lab),
    }
    quoted = {name: shlex.quote(str(value)) for name, value in values.items()}
    write(lab.path / "run", RUN.format(**quoted), 0o755)
    write(lab.path / "kubectl", KUBECTL.format(**quoted), 0o755)


def remove(lab: LabFolder) -> None:
    for path in lab.ssh.glob("*"):
        if path.is_socket():
            attempt(["ssh", "-F", "none", "-S", path, "-O", "exit", "lab"])
    remove_tree(lab.ssh, *(lab.path / name for name in PUBLIC_FILES))
