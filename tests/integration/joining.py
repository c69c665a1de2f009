"""What the tests of joining share."""

import contextlib
import copy
import json
import os
import re
import signal
import subprocess

import yaml

from tests.lab.api import is_ready

PLAYBOOK = "join-windows.yml"
# Its arguments for `up`: each test module adds the Windows hosts that it needs.
CONTROL_PLANE_ONLY = ("--linux", "0", "--windows", "0")


class Site:
    """Windows hosts of a test module's own, with an inventory that holds only them and the control plane."""

    def __init__(self, lab, inventory):
        self.lab = copy.copy(lab)
        self.lab.inventory = inventory
        self.document = {}

    @classmethod
    @contextlib.contextmanager
    def of(cls, lab, folder, *machines):
        site = cls(lab, folder / "inventory.yml")
        with contextlib.ExitStack() as stack:
            guests = [stack.enter_context(lab.guest(machine)) for machine in machines]
            site.document = yaml.safe_load(guests[0].inventory.read_text())
            site.hosts.clear()
            for machine in machines:
                site.set(machine)
            yield site

    @property
    def hosts(self):
        return self.document["all"]["children"]["kube_windows"]["hosts"]

    def set(self, host, machine=None, **variables):
        """Gives a host its variables. With `machine`, the host is one more name for that machine."""
        self.hosts[host] = {"ansible_host": self.lab.address(machine or host), **variables}
        self.lab.inventory.write_text(yaml.safe_dump(self.document, sort_keys=False))

    def join(self, *hosts, options=()):
        return self.lab.playbook(PLAYBOOK, *(("--limit", ",".join(hosts)) if hosts else ()), *options)

    def play(self, host, *tasks, **keywords):
        path = self.lab.inventory.with_name("own.yml")
        path.write_text(json.dumps([{"hosts": host, "gather_facts": False, "tasks": tasks, **keywords}]))
        return self.lab.playbook(path)

    def powershell(self, host, script):
        task = ("--module-name", "ansible.builtin.raw", "--args", script)
        self.lab.run("ansible", "--inventory", self.lab.inventory, host, *task)

    def dump(self, host):
        return json.loads(self.lab.exec(host, "python3", "-m", "tests.lab.windows.system.inspect"))

    def holdings(self, host):
        """All that a refused host must keep."""
        return {key: value for key, value in self.dump(host).items() if key != "processes"}

    def node(self, name):
        text = self.lab.kubectl("get", "node", name, "--ignore-not-found", "--output=json")
        return json.loads(text) if text.strip() else None

    def network_pods(self, name):
        return self.lab.get("pods", "--namespace=kube-windows", f"--field-selector=spec.nodeName={name}")["items"]

    def works(self, name):
        """The Node is Ready, and so are its CNI and kube-proxy pods."""
        objects = [self.node(name), *self.network_pods(name)]
        return len(objects) == 3 and all(map(is_ready, objects))

    def tokens(self):
        secrets = self.lab.get("secrets", "--namespace=kube-system")["items"]
        return [secret["metadata"]["name"] for secret in secrets if self.is_named_in(str(secret["metadata"]))]

    def is_named_in(self, text):
        return any(f'"{host}"' in text for host in self.hosts)

    @contextlib.contextmanager
    def watching_tokens(self):
        """Afterwards, the list holds the secret half of each token that was made for these hosts meanwhile."""
        line = '{{index .data "token-secret" | base64decode}} {{.metadata.annotations}}{{"\\n"}}'
        ours = ("--namespace=kube-system", "--field-selector=type=bootstrap.kubernetes.io/token")
        command = [self.lab.path / "kubectl", "get", "secrets", *ours, "--watch", f"--output=go-template={line}"]
        watcher = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
        secrets = []
        try:
            yield secrets
        finally:
            os.killpg(watcher.pid, signal.SIGTERM)
            secrets += {seen.split()[0] for seen in watcher.communicate()[0].splitlines() if self.is_named_in(seen)}


def taints(node):
    return [f"{taint['key']}={taint.get('value', '')}:{taint['effect']}" for taint in node["spec"].get("taints", [])]


def words(text):
    """Ansible folds long lines."""
    return " ".join(text.split())


def failure(play, host):
    """What the run printed when the host failed."""
    assert host in play.failed
    # With -v, Ansible's own line. Otherwise an error that names the host, or else one that is about all hosts.
    starts = (
        rf"^fatal: \[{host}\]",
        rf"^\[ERROR\]: (?={host}: |.* \({host}\):$)",
        r"^\[ERROR\]: (?=[^()\n]*( \(\S+\))?:$)",
    )
    start = next(filter(None, (re.search(pattern, play.output, re.MULTILINE) for pattern in starts)))
    report = play.output[start.end() :]
    for end in ("\nfatal: ", "\n[ERROR]", "\nTASK ", "\nPLAY ", "\nok: ", "\nchanged: "):
        report = report.partition(end)[0]
    return words(report)
