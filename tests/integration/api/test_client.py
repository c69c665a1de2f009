"""The cluster client's promises, with the real kubectl and the real API server."""

import json
import os
import signal
import socket
import socketserver
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster import client as client_module
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.client import ApiError, ApiUnavailable, Client
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.cluster.kubectl_proxy import KubectlProxy
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.errors import Refusal
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.waiting import wait_until

from tests.api_server import LOOPBACK
from tools.environment import REPOSITORY

MAPS = "/api/v1/namespaces/default/configmaps"
TASK = """import sys
from plugins.module_utils.cluster.client import Client
from plugins.module_utils.cluster.kubectl_proxy import KubectlProxy
client = Client(KubectlProxy(sys.argv[1:]))
print(client.text("/readyz"), flush=True)
input()
"""


class Kubeconfig:
    """A copy of the administrator's, to change. Its path tells this test's processes from all others."""

    def __init__(self, api, folder):
        self.program, self.path = str(api.kubectl_program), folder / "kubeconfig"
        self.document = json.loads(api.kubeconfig.read_text())
        self.cluster, self.user = self.document["clusters"][0]["cluster"], self.document["users"][0]["user"]

    def command(self):
        self.path.write_text(json.dumps(self.document))
        return [self.program, f"--kubeconfig={self.path}"]

    def client(self, patience=120):
        return Client(KubectlProxy(self.command()), patience)

    def use_plugin(self, script):
        plugin = {"apiVersion": "client.authentication.k8s.io/v1", "interactiveMode": "Never", "command": "sh"}
        self.user["exec"] = {**plugin, "args": ["-c", script, str(self.path)]}
        return self.user.pop("token")

    def processes(self):
        found = {}
        for file in Path("/proc").glob("[0-9]*/cmdline"):
            with suppress(OSError):
                if str(self.path) in (line := file.read_text(errors="replace")):
                    found[int(file.parent.name)] = line.strip("\0").split("\0")
        return found

    def proxy(self):
        """Its process and its socket."""
        ((pid, line),) = ((pid, line) for pid, line in self.processes().items() if line[0] == self.program)
        return pid, Path(line[-1].partition("=")[2])


@pytest.fixture
def kubeconfig(api, tmp_path):
    yield Kubeconfig(api, tmp_path)
    api.delete(f"{MAPS}?labelSelector=of%3Dclient")


def config_map(name):
    return {"metadata": {"name": name, "labels": {"of": "client"}}}


def credential(token):
    return json.dumps(
        {"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": token}}
    )


@contextmanager
def serving(handler):
    with socketserver.ThreadingTCPServer((LOOPBACK, 0), handler) as server:
        server.daemon_threads = True
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            yield f"http://{LOOPBACK}:{server.server_address[1]}"
        finally:
            server.shutdown()


def test_one_private_proxy_serves_every_request_and_thread_and_goes_with_its_client(kubeconfig, monkeypatch):
    monkeypatch.setattr(client_module, "PAGE_SIZE", 7)
    client, names = kubeconfig.client(), [f"map-{number:02}" for number in range(30)]
    with ThreadPoolExecutor(5) as pool:
        list(pool.map(client.create, [MAPS] * len(names), map(config_map, names)))
    pid, path = kubeconfig.proxy()
    assert [item["metadata"]["name"] for item in client.items(MAPS, labelSelector="of=client")] == names
    assert abs(client.server_time() - time.time()) < 60
    assert (kubeconfig.proxy()[0], path.parent.stat().st_mode & 0o777) == (pid, 0o700)
    del client
    assert (kubeconfig.processes(), path.parent.exists()) == ({}, False)


@pytest.mark.parametrize("end", ["return", "kill", "kill its group"])
def test_nothing_outlives_the_task(kubeconfig, end):
    command = [sys.executable, "-c", TASK, *kubeconfig.command()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=REPOSITORY, start_new_session=True, text=True, **pipes) as task:
        assert task.stdout.readline() == "ok\n"
        path = kubeconfig.proxy()[1]
        if end == "return":
            task.communicate("\n")
        else:
            (os.kill if end == "kill" else os.killpg)(task.pid, signal.SIGKILL)
    assert wait_until(lambda: not kubeconfig.processes() and not path.parent.exists(), 30, 0.05)


def test_proxy_that_is_killed_is_started_again(kubeconfig):
    client = kubeconfig.client()
    client.get("/version")
    pid, path = kubeconfig.proxy()
    os.kill(pid, signal.SIGKILL)
    assert client.text("/readyz") == "ok"
    assert not path.parent.exists()


def test_credential_plugin_is_asked_once_and_again_when_its_token_is_turned_down(kubeconfig):
    token = kubeconfig.use_plugin('echo >>"$0.runs"; sed -n "$(wc -l <"$0.runs")p" "$0.answers"')
    Path(f"{kubeconfig.path}.answers").write_text(f"{credential('expired')}\n{credential(token)}\n")
    client = kubeconfig.client()
    assert [client.find(f"{MAPS}/absent") for _time in range(3)] == [None] * 3
    assert Path(f"{kubeconfig.path}.runs").read_text() == "\n\n"


def test_credential_plugin_that_fails_is_quoted_and_not_waited_for(kubeconfig):
    kubeconfig.use_plugin('echo >>"$0.runs"; echo "Please log in first." >&2; exit 1')
    with pytest.raises(Refusal, match=r"(?s)getting credentials.*Please log in first.*Correct the kubeconfig"):
        kubeconfig.client().get("/version")
    assert Path(f"{kubeconfig.path}.runs").read_text() == "\n"


def test_server_with_another_certificate_is_not_waited_for(kubeconfig):
    kubeconfig.cluster["tls-server-name"] = "another.example"
    with pytest.raises(Refusal, match=r"(?s)x509: .*Correct the kubeconfig"):
        kubeconfig.client().get("/version")


def test_kubeconfig_that_kubectl_cannot_use_is_refused_with_its_words_and_leaves_nothing(kubeconfig):
    kubeconfig.cluster["certificate-authority"] = f"{kubeconfig.path}.absent"
    with pytest.raises(Refusal, match=r"(?s)kubeconfig\.absent.*Correct the kubeconfig"):
        kubeconfig.client().get("/version")
    assert kubeconfig.processes() == {}


def test_server_that_does_not_listen_is_away(kubeconfig):
    with socket.socket() as reserved:
        reserved.bind((LOOPBACK, 0))
        kubeconfig.cluster["server"] = f"https://{LOOPBACK}:{reserved.getsockname()[1]}"
        with pytest.raises(ApiUnavailable, match="connection refused"):
            kubeconfig.client(patience=1).find(f"{MAPS}/absent")


def test_kubeconfigs_proxy_and_the_servers_path_are_used(kubeconfig):
    class Echo(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(self.path.encode())

    with serving(Echo) as server, serving(Echo) as proxy:
        kubeconfig.document["clusters"][0]["cluster"] = {"server": f"{server}/k8s/clusters/c-1", "proxy-url": proxy}
        # Only a proxy is sent the whole address.
        assert kubeconfig.client().text("/version") == f"{server}/k8s/clusters/c-1/version"


def test_refusals_come_with_the_servers_code_and_reason(kubeconfig):
    client = kubeconfig.client()
    stale = client.create(MAPS, config_map("one"))
    client.patch(f"{MAPS}/one", {"data": {"a": "b"}})
    kubeconfig.user["as"] = "nobody"
    for expected, attempt in {
        (409, "AlreadyExists"): lambda: client.create(MAPS, config_map("one")),
        (409, "Conflict"): lambda: client.replace(f"{MAPS}/one", stale),
        (422, "Invalid"): lambda: client.create(MAPS, config_map("No Name")),
        (403, "Forbidden"): lambda: kubeconfig.client().find(f"{MAPS}/one"),
    }.items():
        with pytest.raises(ApiError) as raised:
            attempt()
        assert (raised.value.code, raised.value.reason) == expected


def test_pod_whose_path_looks_like_an_exec_is_reached(kubeconfig):
    assert kubeconfig.client().find("/api/v1/namespaces/pods/pods/executor-1") is None


@pytest.mark.parametrize("watched", ["list", "object"])
def test_wait_ends_with_a_change_even_one_made_before_it_began_and_with_no_other(api, kubeconfig, watched):
    client = kubeconfig.client()

    def look():
        if watched == "list":
            return list(client.items(MAPS, fieldSelector="metadata.name=awaited"))
        return client.watch_object(f"{MAPS}/awaited")

    look()
    api.create(MAPS, config_map("another"))
    began = time.monotonic()
    client.wait_for_change(1.5)
    assert time.monotonic() - began >= 1.4
    for change in (lambda: api.create(MAPS, config_map("awaited")), lambda: api.delete(f"{MAPS}/awaited")):
        look()
        change()
        client.wait_for_change(100)
    assert time.monotonic() - began < 100
