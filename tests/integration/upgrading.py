"""What the tests of upgrading and removing share."""

from __future__ import annotations

import json
import os
import signal
import subprocess
import sys
import threading

from tests.lab.api import Play, eventually
from tests.lab.layout import REPOSITORY

OLD, NEW = "v1.33.4", "v1.34.3"
FIRST_RELEASE = "4a2b8bf"
WEB = REPOSITORY / "molecule/upgrade/files/web.yml"


def unpack_first_release(folder):
    archive = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=REPOSITORY, capture_output=True, check=True)
    subprocess.run(["tar", "--extract", "--directory", folder], input=archive.stdout, check=True)


def nodes(lab):
    return {node["metadata"]["name"]: node for node in lab.get("nodes")["items"]}


def versions(lab, prefix="win"):
    found = nodes(lab)
    return {name: found[name]["status"]["nodeInfo"]["kubeletVersion"] for name in found if name.startswith(prefix)}


def cordoned(lab, prefix="win"):
    found = nodes(lab)
    return sorted(name for name in found if name.startswith(prefix) and found[name]["spec"].get("unschedulable"))


def marked(lab):
    return sorted(name for name, node in nodes(lab).items() if "mixedfleet.kubeadm/failed" in str(node["metadata"]))


def claims(lab, prefix="win"):
    path = r"jsonpath={.data.claims\.json}"
    text = lab.kubectl("get", "configmap", "mixedfleet-rollout", "-n", "kube-system", "--ignore-not-found", "-o", path)
    found = json.loads(text)["claims"] if text.strip() else {}
    return {name: claim for name, claim in found.items() if name.startswith(prefix)}


def run_web(lab):
    lab.kubectl("apply", "--filename", WEB)
    lab.kubectl("rollout", "status", "deployment/web", "--timeout=2m")
    eventually(lambda: lab.get("pdb", "web")["status"]["disruptionsAllowed"] == 1)


def stop_web(lab):
    lab.kubectl("delete", "--ignore-not-found", "--filename", WEB)


def task_file(folder, *commands):
    """A user's task file that runs commands on the controller."""
    tasks = [
        {"ansible.builtin.command": {"argv": command, "chdir": str(REPOSITORY)}, "delegate_to": "localhost"}
        for command in commands
    ]
    path = folder / f"tasks-{len(list(folder.iterdir()))}.yml"
    path.write_text(json.dumps(tasks))
    return path


def lab_command(lab, verb, *arguments):
    return [sys.executable, "-m", "tests.lab", verb, str(lab.path), *arguments]


class Background:
    """A run of a playbook that the test does not wait for."""

    def __init__(self, lab, *arguments, env=None):
        self.process = lab.start_playbook(*arguments, env=env)
        self.lines = []
        self._reader = threading.Thread(target=lambda: self.lines.extend(self.process.stdout), daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.terminate()
        print("".join(self.lines))

    def kill_parent(self):
        """The workers live on, as they do in the field."""
        os.kill(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def wait(self):
        self.process.wait(900)
        self._reader.join()
        return Play(self.process.returncode, "".join(self.lines))
