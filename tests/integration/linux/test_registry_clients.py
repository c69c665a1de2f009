"""containerd's own client, as ctr, follows our hosts.toml files and proxy variables to a server of the test's."""

import base64
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from ansible_collections.mixedfleet.kubeadm.plugins.module_utils.settings import read_settings
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.proxies import Proxies
from ansible_collections.mixedfleet.kubeadm.plugins.plugin_utils.runtime.registries import Registries

from tests.lab.setup import debian


class Recorder(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers))
        self.send_error(404)


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Recorder) as listening:
        listening.requests = []
        threading.Thread(target=listening.serve_forever, args=(0.01,)).start()
        yield listening
        listening.shutdown()


@pytest.fixture(scope="module", params=[1, 2])
def ctr(request):
    return debian.ensure_containerd(request.param).with_name("ctr")


def ask(ctr, folder, image, entry, environment=None):
    for name, text in read_settings(Registries, {"containerd_registries_mirrors": [entry]}).hosts_files().items():
        (folder / name).mkdir()
        (folder / name / "hosts.toml").write_text(text)
    command = [ctr, "content", "fetch-object", "--hosts-dir", folder, image]
    return subprocess.run(command, env=environment or {}, capture_output=True, text=True, check=False).stderr


def test_mirrors_are_asked_in_order_with_their_keys_and_then_the_server(ctr, server, tmp_path):
    here = f"127.0.0.1:{server.server_port}"
    mirrors = [
        {"host": f"http://{here}/z", "header": {"x-site": ["a", "b"]}, "capabilities": ["Pull", "resolve"]},
        {"host": f"http://{here}/a/", "override_path": "yes"},
    ]
    entry = {"prefix": f"https://{here}/v2/", "server": f"http://{here}", "header": {"x-site": "c"}, "mirrors": mirrors}

    ask(ctr, tmp_path, f"{here}/app:1", entry)

    assert [(path.partition("/app/")[0], headers.get_all("x-site")) for path, headers in server.requests] == [
        ("/z/v2", ["a", "b"]),
        ("/a", None),
        ("/v2", ["c"]),
    ]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"corp\svc:secret", r"corp\svc:secret"),
        (r"corp\svc:p%40ss", r"corp\svc:p@ss"),
        ("me@corp.example:100% [s]^\N{EURO SIGN}@:|", "me@corp.example:100% [s]^\N{EURO SIGN}@:|"),
    ],
)
def test_proxy_is_used_and_gets_the_login_that_was_meant(ctr, server, tmp_path, written, meant):
    # Go never asks a proxy for a loopback address. Without the proxy, this one leads to the same server.
    registry = f"0.0.0.0:{server.server_port}"
    proxies = read_settings(Proxies, {"http_proxy": f"http://{written}@127.0.0.1:{server.server_port}"})
    entry = {"prefix": registry, "server": f"http://{registry}"}

    ask(ctr, tmp_path, f"{registry}/app:1", entry, proxies.environment([]))

    logins = [headers["Proxy-Authorization"] for _path, headers in server.requests]
    assert logins == [f"Basic {base64.b64encode(meant.encode()).decode()}"]
